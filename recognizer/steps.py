"""Series that are sampled at even steps."""

import numpy as np


def at_steps(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """`values` by step, interpolated at fractional `steps`, and held after the last.

    >>> at_steps(np.array([[0.0], [4.0]]), np.array([0.25, 3])).tolist()
    [[1.0], [4.0]]
    """
    before, after = (np.minimum(steps.astype(int) + n, len(values) - 1) for n in (0, 1))
    share = (steps % 1).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] + share * (values[after] - values[before])
