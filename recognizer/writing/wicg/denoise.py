"""Step 1: amplitudes on an even time grid, through a Butterworth low-pass."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg, signal, sparse

from csi import Frames, UnusableRecordingError

RATE_HZ = 75.0
SUBCARRIERS = 30
HOP = 3
"""Splitting works on means of this many samples."""
HOP_HZ = RATE_HZ / HOP

_ORDER = 4
_OF_NYQUIST = 0.8
_SHORTEST_S = 0.5
_SLOWEST_HZ = 5.0
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Signal:
    """A denoised recording.

    Attributes:
        start_s: the time of sample 0.
        amplitude: float16 (sample, subcarrier) at `RATE_HZ`, with a mean of 1.
    """

    start_s: float
    amplitude: np.ndarray

    def hops(self) -> np.ndarray:
        """(subcarrier, hop) at `HOP_HZ`."""
        whole = self.amplitude[: len(self.amplitude) // HOP * HOP].astype(np.float32)
        return np.ascontiguousarray(np.mean([whole[i::HOP] for i in range(HOP)], axis=0).T)


def denoise(frames: Frames, pair: tuple[int, int] | None, cutoff_hz: float) -> Signal:
    """The 30 amplitudes of one (port, stream) `pair`, or with None, 30 shared among all pairs."""
    frames = frames.steady()
    pairs = frames.present.sum(0) > len(frames) / 2
    if pair is not None and pairs.any() and list(pair) not in np.argwhere(pairs).tolist():
        raise UnusableRecordingError(f"the recording lacks port {pair[0]}, stream {pair[1]}")
    usable = frames.present[:, pairs].all(1) & pairs.any()
    frames = frames if usable.all() else frames[usable]
    if frames.duration_s < _SHORTEST_S:
        raise UnusableRecordingError(
            f"{len(frames)} usable frames over {frames.duration_s:.2f} s are too short to hold "
            f"writing: it takes at least {_SHORTEST_S} s"
        )
    if frames.rate_hz < _SLOWEST_HZ:
        raise UnusableRecordingError(
            f"{frames.rate_hz:.2g} frames a second cannot follow a brush: it takes {_SLOWEST_HZ:g}"
        )
    chosen = np.flatnonzero(pairs) if pair is None else [np.ravel_multi_index(pair, pairs.shape)]
    shares = np.zeros(pairs.size, int)
    np.add.at(shares, np.resize(chosen, SUBCARRIERS), 1)
    mixing = linalg.block_diag(*(_averaging(frames.csi.shape[-1], share) for share in shares))
    starts = range(0, len(frames), _BLOCK)
    series = np.concatenate([_amplitudes(frames[i : i + _BLOCK], pairs) @ mixing for i in starts])
    even = _cell_means(series, (frames.time_s - frames.time_s[0]) * RATE_HZ)
    # Slow traffic holds nothing near 30 Hz but the corners of the interpolation.
    cutoff_hz = min(cutoff_hz, _OF_NYQUIST * min(frames.rate_hz, RATE_HZ) / 2)
    smooth = signal.sosfiltfilt(_butterworth(round(cutoff_hz, 1)), even, axis=0)
    smooth /= smooth.mean() or 1
    return Signal(float(frames.time_s[0]), smooth.astype(np.float16, order="C"))


def _amplitudes(frames: Frames, pairs: np.ndarray) -> np.ndarray:
    """(frame, pair x subcarrier).

    Dividing by the frame's rms cancels the card's changes of gain. With a single pair that would
    cancel the hand too, so there the received power is kept.
    """
    if pairs.sum() == 1:
        return np.abs(frames.absolute()).reshape(len(frames), -1)
    amplitude = np.abs(frames.csi)
    power = np.vecdot(amplitude, amplitude)[:, pairs].sum(1)
    return amplitude.reshape(len(frames), -1) / np.sqrt(power).clip(1e-30)[:, None]


@cache
def _butterworth(cutoff_hz: float) -> np.ndarray:
    return signal.butter(_ORDER, cutoff_hz, fs=RATE_HZ, output="sos").astype(np.float32)


@cache
def _averaging(given: int, wanted: int) -> np.ndarray:
    """The (given, wanted) matrix that averages, or repeats, subcarriers into equal bands."""
    fine = np.eye(given, dtype=np.float32).repeat(wanted, 1)
    return fine.reshape(given, wanted, given).mean(2)


def _cell_means(series: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Means over unit cells of the line through values at the rising positions `at`.

    Fast traffic is thus averaged, and slow traffic interpolated.
    """
    cells = int(at[-1])
    knots = np.union1d(at[at < cells], np.arange(cells + 1))
    middles, widths = (knots[1:] + knots[:-1]) / 2, np.diff(knots)
    before = (np.searchsorted(at, middles, "right") - 1).clip(max=len(at) - 2)
    along = (middles - at[before]) / (at[before + 1] - at[before]).clip(1e-12)
    weights = np.c_[widths * (1 - along), widths * along].astype(np.float32)
    firsts = 2 * np.searchsorted(knots, np.arange(cells + 1))
    matrix = (weights.ravel(), np.c_[before, before + 1].ravel(), firsts)
    return sparse.csr_array(matrix, (cells, len(at))) @ series
