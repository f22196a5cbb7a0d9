"""Simulated recordings beside real ones, and the multipath of the preset rooms, as Markdown.

    python benchmarks/realism.py [DATA]

DATA, or else $CSI_HARNESS_DATA, holds the folders wibasl and gestures. Without it only the
simulated columns are printed. A cell is the median over recordings, then the 10th to 90th
percentile.
"""

import dataclasses
import os
import sys
from pathlib import Path

import numpy as np

import csi
import harness
import sim

SIGNS = "[thanks, yes, goodbye, hello, no, please, more, help, finish, stop]"
SIMULATED = {
    "`across`, ping, 2 chains": ["link=across", "traffic=ping", "card.chains=2"],
    "`wisign`, ftp": [],
    "`wicg`, 100/s": ["link=wicg", "traffic={rate_hz: 100}"],
}
ROWS = (
    "rate_hz gap_median_ms gap_p99_ms rss_dbm deepest_dip_db other_streams noise delay_ns "
    "delay_jitter_ns gain_jitter_db quarter_turns edge_rolloff_db rms peak"
)


def row(*cells):
    print("| " + " | ".join(cells) + " |")


def spread(values):
    low, middle, high = np.nanpercentile(values, [10, 50, 90])
    return f"{middle:.3g} ({low:.3g} to {high:.3g})"


def simulated(settings):
    task = [f"task.labels={SIGNS}", "task.users=10", "task.repeats=6"]
    scenario = harness.load("wisign", [*task, *(f"source.{setting}" for setting in settings)])
    return [csi.statistics(trial.frames) for trial in harness.trials(scenario)]


def compare(data):
    columns = {}
    for name in ("wibasl", "gestures") if data else ():
        paths = sorted(Path(data, name).glob("*.dat"))
        columns[f"Real: {name}"] = [csi.statistics(csi.read_dat(path)) for path in paths]
    columns |= {f"Simulated: {name}": simulated(given) for name, given in SIMULATED.items()}
    titles = {
        field.name: field.metadata.get("title") for field in dataclasses.fields(csi.Statistics)
    }
    groups = columns.values()
    row("", *columns)
    row(*["---"] * (1 + len(columns)))
    row("Recordings", *(str(len(group)) for group in groups))
    for name in ROWS.split():
        row(titles[name], *(spread([getattr(s, name) for s in group]) for group in groups))
    row("Deepest dip of all, dB", *(f"{max(s.deepest_dip_db for s in g):.1f}" for g in groups))
    row(
        "Recordings that swap ports",
        *(f"{np.mean([s.port_swaps > 0 for s in g]):.0%}" for g in groups),
    )


def rooms():
    links = "wisign", "wicg"
    row("Room", *(f"`{link}`: {what}" for link in links for what in ("delay spread, ns", "K, dB")))
    row(*["---"] * 5)
    for room in ("meeting", "office", "hall", "lab"):
        cells = []
        for link in links:
            paths = [sim.Scene.preset(room, link, seed).paths for seed in range(50)]
            cells.append(spread([round(1e9 * each.delay_spread_s, 1) for each in paths]))
            cells.append(spread([round(each.rician_k_db, 1) for each in paths]))
        row(f"`{room}`", *cells)


if __name__ == "__main__":
    compare(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("CSI_HARNESS_DATA"))
    print()
    rooms()
