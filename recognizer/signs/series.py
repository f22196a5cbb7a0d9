"""Small operations on series in time (axis 0) that have NaN where nothing was heard."""

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

_FADE_STEPS = 4


def smoothed(values: np.ndarray, steps: float) -> np.ndarray:
    """A Gaussian average of the known values, which leaves the unknown ones unknown."""
    known = np.isfinite(values)
    total = gaussian_filter1d(np.where(known, values, 0), steps, axis=0, mode="nearest")
    if known.all():
        return total
    weight = gaussian_filter1d(known.astype(np.float32), steps, axis=0, mode="nearest")
    return total / np.where(known, weight, np.nan)


def median(values: np.ndarray) -> np.ndarray:
    """The median of the known values; NaN where there are none.

    >>> median(np.array([[1, np.nan], [np.nan, np.nan], [2, np.nan]]))
    array([1.5, nan])
    """
    ordered, count = np.sort(values, axis=0), np.isfinite(values).sum(0, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2])
    return np.take_along_axis(ordered, middle, 0).mean(0)


def mean(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the known values along an axis; NaN where there are none."""
    count = np.isfinite(values).sum(axis)
    return np.nansum(values, axis) * (1 / np.where(count, count, np.nan))


def bridged(values: np.ndarray, rest_quantile: float) -> np.ndarray:
    """Fill each column's gaps: straight across short ones, and fading to rest in long ones."""
    filled, steps = np.nan_to_num(values).astype(float), np.arange(len(values))
    for column, known in zip(filled.T, np.isfinite(values).T, strict=True):
        if known.any() and not known.all():
            rest = np.quantile(column[known], rest_quantile)
            line = np.interp(steps, steps[known], column[known])
            column[:] = rest + (line - rest) * np.exp(-distance_transform_edt(~known) / _FADE_STEPS)
    return filled


def signed_power(values: np.ndarray, exponent: float) -> np.ndarray:
    """Compress large values, keeping their sign."""
    return np.sign(values) * np.abs(values) ** exponent
