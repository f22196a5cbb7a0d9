"""The default sign recognizer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from csi import Frames
from csi.dat import StrPath
from recognizer import store
from recognizer.signs.sketch import Sketch, sketch
from recognizer.signs.warping import Templates

Recordings = Iterable[Frames | Sketch]


class SignRecognizer:
    def prepare(self, frames: Frames | Sketch) -> Sketch:
        return frames if isinstance(frames, Sketch) else sketch(frames)

    def fit(
        self,
        X: Recordings,
        y: Sequence[str],
        unlabelled: Recordings | None = None,
        others: tuple[Recordings, Sequence[str]] | None = None,
    ) -> SignRecognizer:
        self._steps, self._labels = [self.prepare(item).steps for item in X], list(y)
        self.classes_, index = np.unique(y, return_inverse=True)
        self._templates = Templates(self._steps, 0.5)
        distances = self._templates.distances(self._steps)
        self._scale = distances.mean() + 1e-6
        targets = np.eye(len(self.classes_))[index] - 1 / len(self.classes_)
        kernel = np.exp(-distances / self._scale) + 0.1 * np.eye(len(index))
        self._weights = np.linalg.solve(kernel, targets)
        return self

    def predict(self, X: Recordings) -> np.ndarray:
        distances = self._templates.distances([self.prepare(item).steps for item in X])
        return self.classes_[(np.exp(-distances / self._scale) @ self._weights).argmax(1)]

    def save(self, path: StrPath) -> None:
        arrays = {str(i): steps for i, steps in enumerate(self._steps)}
        store.save(path, store.Stored("signs", {"labels": self._labels}, arrays))

    @classmethod
    def load(cls, path: StrPath) -> SignRecognizer:
        stored = store.load(path, "signs")
        labels = stored.settings["labels"]
        return cls().fit([Sketch(stored.arrays[str(i)]) for i in range(len(labels))], labels)
