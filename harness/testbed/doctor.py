"""Looking a capture host over. It changes nothing there."""

import contextlib
import time
from collections.abc import Mapping

import numpy as np

import csi
from harness.console import say
from harness.sources.live_spec import CaptureSpec
from harness.testbed.faults import Evidence, Fault
from harness.testbed.host import HostFeed, NotRootError
from harness.testbed.receiver import Receiver

_TITLES = {
    "card": "Intel 5300",
    "driver": "CSI Tool driver",
    "logging": "CSI logging",
    "firmware": "Firmware",
    "root": "Root",
    "network": "Open network",
    "records": "802.11n traffic",
    "monitor": "Monitor mode",
    "injection": "Injection",
    "radio": "Radio free",
    "losses": "Losses",
    "antennas": "Antennas",
    "shape": "Steady shape",
}


def gather(spec: CaptureSpec, seconds: float) -> tuple[Evidence, str]:
    """A host's facts and a trial capture, and a line about that trial."""
    try:
        with Receiver(spec) as receiver:
            return _with_trial(receiver, seconds)
    except NotRootError as refusal:
        with contextlib.closing(HostFeed(spec, sudo=False)) as feed:
            with contextlib.suppress(NotRootError):
                feed.start()
            return Evidence(_facts(feed), refusal=str(refusal)), "not possible without root"


def _facts(feed: HostFeed) -> Mapping:
    if (facts := feed.facts()) is None:
        raise csi.InputError(f"{feed.name} stopped answering")
    return facts


def _with_trial(receiver: Receiver, seconds: float) -> tuple[Evidence, str]:
    feed, spec = receiver.feed, receiver.spec
    assert isinstance(feed, HostFeed)
    facts, headers, end = _facts(feed), [], time.monotonic() + seconds
    while time.monotonic() < end:
        headers.append(receiver.receive().frames.header)
    evidence = Evidence(
        facts,
        feed.status,
        np.concatenate(headers),  # type: ignore[arg-type]
        receiver.frame_records,
        receiver.losses.frames,
        receiver.losses.overflows,
        makes_traffic=bool(spec.traffic_options()),
        antennas=len(receiver.setup.rx_m) if receiver.setup else 3,
    )
    return evidence, receiver.summary()


def show(verdicts: Mapping[str, list[Fault] | str]) -> int:
    """Print each check, and each fault with its fix. Returns how many faults are not minor."""
    count = 0
    for name, verdict in verdicts.items():
        if isinstance(verdict, str):
            say(f"  -      {_TITLES[name]}: not checked ({verdict})", "dim")
        elif not verdict:
            say(f"  ok     {_TITLES[name]}", "green")
        else:
            for fault in verdict:
                word, style = ("warn ", "yellow") if fault.minor else ("FAULT", "bold red")
                say(f"  {word}  {_TITLES[name]}: {fault.symptom}", style)
                say(f"         Fix: {fault.fix}")
                count += not fault.minor
    return count
