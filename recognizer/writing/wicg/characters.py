"""Step 2: split a recording into characters, at the pauses between them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from recognizer.writing.wicg.denoise import HOP_HZ

_DIFFERENCE_ORDER, _DIFFERENCE_HOPS = 3, 3.5
_ENDS = (0.02, 0.98)
_LEAST_CONTRAST = np.log(2)
_SHORTEST_S = 1.2


def differences(hops: np.ndarray, order: int, sigma_hops: float) -> np.ndarray:
    """Smoothed differences in time of (subcarrier, hop), of any order, centred on each hop."""
    smooth = gaussian_filter1d(hops, sigma_hops, mode="nearest")
    for _ in range(order // 2):
        smooth = np.diff(np.pad(smooth, ((0, 0), (1, 1)), "edge"), 2)
    return np.gradient(smooth, axis=1) if order % 2 else smooth


def activity(hops: np.ndarray, window_s: float) -> np.ndarray:
    """The logarithm of amplitude differences, summed over subcarriers and a sliding window.

    Breathing and sway move the amplitude as far as the hand does, but more smoothly, so the
    differences are of the third order.
    """
    change = np.abs(differences(hops, _DIFFERENCE_ORDER, _DIFFERENCE_HOPS)).mean(0)
    return np.log(uniform_filter1d(change, max(1, round(window_s * HOP_HZ))).clip(1e-9))


def split_characters(hops: np.ndarray, window_s: float, threshold: float) -> np.ndarray:
    """(character, 2) hops where `activity` is over `threshold` of the way from its min to its max.

    A curve that hardly varies is stillness, and holds no characters.
    """
    curve = activity(hops, window_s)
    low, high = np.quantile(curve, _ENDS)
    spans = runs((curve > low + threshold * (high - low)) & (high - low > _LEAST_CONTRAST))
    return spans[spans[:, 1] - spans[:, 0] >= _SHORTEST_S * HOP_HZ]


def runs(mask: np.ndarray) -> np.ndarray:
    """(run, 2) where each run of True starts and stops.

    >>> runs(np.array([True, False, True, True])).tolist()
    [[0, 1], [2, 4]]
    """
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
