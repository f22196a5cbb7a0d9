"""From a recording to the paper's eight features, for every amplitude series at once."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array

from csi import Frames, UnusableRecordingError

NAMES = tuple(
    f"{statistic} {quantity}"
    for statistic in ("mean", "maximum")
    for quantity in ("amplitude", "MAD", "normalised deviation", "velocity")
)
WIDTHS = {"paper": 2, "all": len(NAMES)}  # The paper classifies on the first two.

MIN_FRAMES = 8
MIN_DURATION_S = 0.25
_SAMPLES_PER_PERIOD = 4
_BLOCK_FRAMES = 96  # Few enough for the median filter to work within the processor's cache.


@dataclass(frozen=True)
class Features:
    """One recording, reduced.

    Attributes:
        values: (rx, tx, subcarrier, feature), in the order of `NAMES`. An absent antenna pair
            repeats the first pair that is present, so that a change of ports is not fatal.
        present: bool (rx, tx).
    """

    values: NDArray[np.float32]
    present: NDArray[np.bool_]


@dataclass(frozen=True)
class Extractor:
    """WiSign's denoising and features.

    Attributes:
        amplitude: which CSI to take the amplitude of.
        median_frames: length of the median filter.
        cutoff_hz: where the low-pass filter halves the power.
        window_s: length of the half-overlapping windows for MAD and standard deviation.
    """

    amplitude: Literal["absolute", "scaled", "raw"] = "absolute"
    median_frames: int = 5
    cutoff_hz: float = 10.0
    window_s: float = 0.5

    def __call__(self, frames: Frames) -> Features:
        clean, present = self.denoised(frames)
        rate_hz = _SAMPLES_PER_PERIOD * self.cutoff_hz
        found = statistics(clean.reshape(len(clean), -1), rate_hz, self.window_s)
        by_pair = found.reshape(*clean.shape[1:], len(NAMES))
        values = np.broadcast_to(by_pair[0], (*present.shape, *by_pair.shape[1:])).copy()
        values[present] = by_pair
        return Features(values, present)

    def denoised(self, frames: Frames) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Amplitudes (time, pair, subcarrier) at four times the cut-off, and the (rx, tx) kept."""
        frames = usable(frames)
        series, present = amplitudes(frames, self.amplitude)
        despiked = median_filter(series.reshape(len(series), -1), self.median_frames)
        clean = low_pass(despiked, frames.time_s, self.cutoff_hz)
        return clean.reshape(-1, *series.shape[1:]), present


def usable(frames: Frames) -> Frames:
    """The steady frames of a recording, if they are enough to hold a sign."""
    frames = frames.steady()
    if len(frames) < MIN_FRAMES or frames.duration_s < MIN_DURATION_S:
        raise UnusableRecordingError(
            f"too short: {len(frames)} frames over {frames.duration_s:.2f} s, "
            f"where a sign needs at least {MIN_FRAMES} over {MIN_DURATION_S} s"
        )
    if frames.rate_hz < 1:
        raise UnusableRecordingError(f"too sparse: {frames.rate_hz:.2g} frames a second")
    return frames


def amplitudes(frames: Frames, kind: str) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Amplitudes (frame, pair, subcarrier) of the antenna pairs in common use, and their mask.

    While the card listens on another port, a pair keeps its last value.
    """
    counts = frames.present.sum(0)
    if not counts.any():
        raise UnusableRecordingError("no frame holds any CSI")
    present = 2 * counts >= counts.max()
    values = {"absolute": frames.absolute, "scaled": frames.scaled, "raw": lambda: frames.csi}
    pairs = np.flatnonzero(present)
    series = np.abs(values[kind]()).reshape(len(frames), present.size, -1).take(pairs, axis=1)
    is_there = frames.present[:, present]
    if not is_there.all():
        seen = np.where(is_there, np.arange(len(frames))[:, None], is_there.argmax(0))
        series = series[np.maximum.accumulate(seen), np.arange(series.shape[1])]
    return series, present


def median_filter(series: NDArray[np.float32], length: int) -> NDArray[np.float32]:
    """The running median down each column, with mirrored ends.

    A sorting network over shifted copies handles all columns in a few array operations.

    >>> median_filter(np.array([[1.0], [2], [90], [4], [5]]), 3).ravel()
    array([1., 2., 4., 5., 5.])
    """
    padded = np.pad(series, [(length // 2, (length - 1) // 2), (0, 0)], mode="symmetric")
    filtered = np.empty_like(series)
    for start in range(0, len(series), _BLOCK_FRAMES):
        block = filtered[start : start + _BLOCK_FRAMES]
        lanes = [padded[start + i : start + i + len(block)] for i in range(length)]
        for _ in range((length - 1) // 2):  # Each pass drops the largest that is left.
            largest = lanes.pop()
            for i, lane in enumerate(lanes):
                lanes[i], largest = np.minimum(lane, largest), np.maximum(lane, largest)
        block[:] = reduce(np.maximum, lanes)
    return filtered


def low_pass(
    series: NDArray[np.float32], time_s: NDArray[np.float64], cutoff_hz: float
) -> NDArray[np.float32]:
    """Gaussian smoothing of unevenly timed rows, sampled evenly at four times the cut-off.

    The gain is exp(-2 (pi sigma f)^2). Within a gap, the frames on either side stand in.
    """
    sigma_s = np.sqrt(np.log(2)) / (2 * np.pi * cutoff_hz)
    step_s = 1 / (_SAMPLES_PER_PERIOD * cutoff_hz)
    grid_s = time_s[0] + step_s * np.arange(max(2, int((time_s[-1] - time_s[0]) / step_s) + 1))
    first = np.maximum(np.searchsorted(time_s, grid_s - 3 * sigma_s) - 1, 0)
    counts = np.minimum(np.searchsorted(time_s, grid_s + 3 * sigma_s) + 1, len(time_s)) - first
    ends = np.cumsum(counts)
    starts, spread = ends - counts, partial(np.repeat, repeats=counts)
    columns = np.arange(ends[-1]) + spread(first - starts)
    exponent = 0.5 * ((time_s[columns] - spread(grid_s)) / sigma_s) ** 2
    weights = np.exp(spread(np.minimum.reduceat(exponent, starts)) - exponent)
    weights /= spread(np.add.reduceat(weights, starts))
    parts = (weights.astype(np.float32), columns, np.append(0, ends))
    return csr_array(parts, shape=(len(grid_s), len(time_s))) @ series


def statistics(series: NDArray[np.float32], rate_hz: float, window_s: float) -> NDArray[np.float32]:
    """The eight features (column, feature) of evenly sampled amplitudes (time, column)."""
    length = min(max(round(window_s * rate_hz), 2), len(series))
    windows = np.ascontiguousarray(sliding_window_view(series, length, axis=0)[:: length // 2])
    mad = _median(np.abs(windows - _median(windows)[..., None]))
    mean = windows @ np.full(length, 1 / length, np.float32)
    relative = (
        windows / np.maximum(mean, np.finfo(np.float32).tiny)[..., None] - (mean > 0)[..., None]
    )
    deviation = np.sqrt(np.einsum("wcs,wcs->wc", relative, relative) / length)
    quantities = (series, mad, deviation, np.abs(np.diff(series, axis=0)) * rate_hz)
    return np.stack([q.mean(0) for q in quantities] + [q.max(0) for q in quantities], axis=1)


def _median(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Along the last axis. For short rows a full sort is several times faster than np.median."""
    ordered, length = np.sort(windows), windows.shape[-1]
    return (ordered[..., length // 2] + ordered[..., (length - 1) // 2]) / 2
