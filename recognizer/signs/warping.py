"""Distances between sequences of feature vectors, by dynamic time warping."""

from collections.abc import Sequence

import numpy as np

from recognizer.signs._kernels import LANES, warp


class Templates:
    """Sequences of shape (step, feature), packed to be compared with many others.

    >>> rise = np.linspace(0, 1, 9, dtype=np.float32)[:, None]
    >>> Templates([rise, 1 - rise], stiffness=0).distances([rise.repeat(2, 0)]).round(1)
    array([[0. , 0.5]])
    """

    def __init__(self, sequences: Sequence[np.ndarray], stiffness: float) -> None:
        self._sequences, self._stiffness = sequences, stiffness
        lengths = np.array([len(sequence) for sequence in sequences])
        by_length = np.argsort(lengths, kind="stable")
        self._packs = []
        for start in range(0, len(sequences), LANES):
            chosen = by_length[start : start + LANES]
            pack = np.zeros((sequences[0].shape[1], lengths[chosen].max(), LANES), np.float32)
            for lane, index in enumerate(chosen):
                pack[:, : lengths[index], lane] = sequences[index].T
            self._packs.append((chosen, pack.reshape(len(pack), -1), lengths[chosen]))

    def distances(self, queries: Sequence[np.ndarray]) -> np.ndarray:
        """By (query, template). Each row depends on its own query alone."""
        distances = np.empty((len(queries), len(self._sequences)))
        for row, query in zip(distances, queries, strict=True):
            steps = np.ascontiguousarray(query, np.float32)
            for chosen, pack, lengths in self._packs:
                row[chosen] = warp(steps, pack, lengths, self._stiffness)
        return distances

    def mutual_distances(self) -> np.ndarray:
        """Between the templates themselves. Distance is symmetric, so this takes half the time."""
        distances = np.zeros((len(self._sequences),) * 2)
        for first, (chosen, pack, lengths) in enumerate(self._packs):
            for later, _, _ in self._packs[first:]:
                for index in later:
                    steps = np.ascontiguousarray(self._sequences[index], np.float32)
                    found = warp(steps, pack, lengths, self._stiffness)
                    distances[index, chosen] = distances[chosen, index] = found
        np.fill_diagonal(distances, 0)
        return distances
