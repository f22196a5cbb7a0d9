"""From a recording to a sketch of its sign."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from csi import Frames, UnusableRecordingError
from recognizer.frontend import FrontEnd
from recognizer.signs._kernels import triangles


@dataclass(frozen=True)
class Sketch:
    steps: np.ndarray


def _filled(values: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(values))
    return (
        np.interp(np.arange(len(values)), known, values[known])
        if len(known)
        else np.zeros(len(values))
    )


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.sqrt((values**2).sum(1).mean()) + 1e-12)


def sketch(frames: Frames) -> Sketch:
    cleaned = FrontEnd(20, 6, longest_gap_s=0.5).transform(frames)
    if len(cleaned) < 3:
        raise UnusableRecordingError(f"{frames.duration_s:.2f} s is too short to hold a sign")
    channel = cleaned.channel.reshape(len(cleaned), -1, cleaned.static.shape[-1])
    present = cleaned.present.reshape(channel.shape[:2])
    step, stride, area = np.apply_along_axis(
        _filled, 1, np.stack([triangles(channel, present, lag) for lag in (1, 2, 4)])
    ).T
    power = np.r_[0, np.nansum(np.diff(cleaned.power_db, axis=0), 1).cumsum()]
    power = (power - np.median(power)) / max(1, cleaned.heard.any(0).sum())
    speed = gaussian_filter1d(np.sqrt(stride[:, 0]) + 0.1 * np.abs(np.gradient(power)), 1.5)
    low, high = np.percentile(speed, [20, 95])
    gain = np.minimum((speed - low) / (0.22 * (high - low) + 1e-12), 3) - 1
    total = np.r_[0, np.where(gain < 0, 0.3 * gain, gain).cumsum()]
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    span = slice(max(0, int(total[: stop + 1].argmin()) - 6), stop + 6)
    change = np.c_[step[:, 0], stride][span] ** 0.15
    turn = (area / (step + 0.1 * np.percentile(step, 95, axis=0) + 1e-12))[span]
    level = np.sign(power[span]) * np.abs(power[span]) ** 0.6 / 4
    return Sketch(
        np.c_[_unit(change - change.mean(0)), 0.6 * _unit(turn), level].astype(np.float32)
    )
