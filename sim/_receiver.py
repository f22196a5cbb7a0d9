"""The compiled card: from the channel to the integers and header of each record."""

import numpy as np
from numba import njit

from csi.header import RSSI_OFFSET_DB
from sim._lanes import (
    HALVES,
    KERNEL,
    WIDTH,
    delayed,
    fetch,
    gaussian,
    inlined,
    keep,
    lanes,
    load,
    power,
    store,
    to_int8,
    total,
)

SETTINGS = np.dtype(
    [
        ("noise", "f8"),
        ("thermal_mw", "f8"),
        ("random_phase", "f8"),
        ("delay_jitter_s", "f8"),
        ("quarter_turns", "f8"),
        ("port_turns", "f8", 3),
        ("gain_jitter_db", "f8"),
        ("rms", "f8"),
        ("stream_changes", "f8"),
        ("chains", "i8"),
        ("ports", "i8", 3),  # the kept ones first; it lasts from one call to the next
        ("level_mw", "f8", 3),
    ]
)
DRAWS = 7
_PHASE, _DELAY, _TURNS, _STREAMS, _KEY, _GAIN_SIZE, _GAIN_ANGLE = range(DRAWS)
_HYSTERESIS = 10 ** (2.0 / 10)
_MEAN = np.full(2 * WIDTH, 1 / 30, np.float32)
_MEAN[WIDTH : 2 * WIDTH - HALVES[1]] = 0


@inlined
def _rank(ports: np.ndarray, level_mw: np.ndarray, chains: int, margin: float) -> None:
    """Strongest first. A port that is out must beat a kept one by `margin` to take its chain."""
    for i in (0, 1, 0):
        if level_mw[ports[i + 1]] > level_mw[ports[i]] * (margin if i + 1 == chains else 1.0):
            ports[i], ports[i + 1] = ports[i + 1], ports[i]


@njit(cache=True, nogil=True, **KERNEL)
def receive(
    channel: np.ndarray,
    draws: np.ndarray,
    settings: np.ndarray,
    is_first: bool,
    mapping: np.ndarray,
    offsets_hz: np.ndarray,
    signal: np.ndarray,
    out: np.ndarray,
    header: np.ndarray,
) -> None:
    """Fill `out` (frame, 3, 3, 30) and the fields of `header` that depend on the signal.

    `mapping` (streams dropped, antenna, stream) holds all that is fixed for the recording, by
    subcarrier, in sqrt(mW). `draws` is uniform (frame, DRAWS).
    """
    card, (receivers, senders) = settings[0], channel.shape[1:3]
    ports, level_mw, chains = card.ports, card.level_mw, card.chains
    for frame in range(len(channel)):
        dropped = int(senders > 1 and draws[frame, _STREAMS] < card.stream_changes)
        streams = senders - dropped
        for port in range(receivers):
            level = lanes(0.0)
            for half in range(2):
                for stream in range(streams):
                    heard = lanes(0j)
                    for antenna in range(senders):
                        h = load(channel, (frame, port, antenna, HALVES[half]))
                        heard += h * fetch(mapping, (dropped, antenna, stream, half))
                    keep(signal, (port, stream, half), heard)
                    level += power(heard) * load(_MEAN, (half * WIDTH,))
            level_mw[port] = total(level) + 1e-30
        _rank(ports, level_mw, chains, 1.0 if is_first and frame == 0 else _HYSTERESIS)
        kept_mw = 0.0
        for chain in range(chains):
            kept_mw += level_mw[ports[chain]]

        size = np.sqrt(-2 * np.log(1 - draws[frame, _GAIN_SIZE]))
        gain_db = card.gain_jitter_db * size * np.cos(2 * np.pi * draws[frame, _GAIN_ANGLE])
        gain = np.exp(gain_db * (np.log(10) / 20))
        signal_mw = kept_mw / (chains * streams)
        noise_mw = 2 * card.noise**2 * signal_mw + card.thermal_mw
        scale = card.rms / np.sqrt(signal_mw + noise_mw)
        agc_db = min(max(np.rint(-2 - 10 * np.log10(kept_mw) - gain_db), 14), 63)
        record = header[frame]
        record.chains, record.streams, record.agc_db = chains, streams, agc_db
        record.payload_bytes = 60 * chains * streams + 12
        record.antenna_sel = ports[0] | ports[1] << 2 | ports[2] << 4
        record.rate |= (streams - 1) << 3

        late_s = card.delay_jitter_s * (2 * draws[frame, _DELAY] - 1)
        quarters, key = int(64 * draws[frame, _TURNS]), int(2.0**32 * draws[frame, _KEY])
        noise = scale * np.sqrt(noise_mw)
        for chain in range(3):
            port, present = ports[chain], streams if chain < chains else 0
            if present:
                rssi_db = 10 * np.log10(level_mw[port]) + gain_db + RSSI_OFFSET_DB + agc_db
                record.rssi_db[port] = min(max(np.rint(rssi_db), 1), 127)
            turns = card.random_phase * draws[frame, _PHASE] + card.port_turns[port]
            turns += card.quarter_turns * (quarters >> 2 * port & 3) / 4
            for half in range(2):
                cycles = turns + late_s * load(offsets_hz, (HALVES[half],))
                twist = (scale * gain) * delayed(cycles)
                for stream in range(3):
                    value = lanes(0j)
                    if stream < present:
                        hiss = gaussian(key + WIDTH * (6 * port + 2 * stream + half))
                        value = to_int8(twist * fetch(signal, (port, stream, half)) + noise * hiss)
                    store(out, (frame, port, stream, HALVES[half]), value)
