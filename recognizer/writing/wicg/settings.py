"""WiCG's parameters. Importing them is cheap."""

from dataclasses import dataclass
from typing import Literal, get_args

from csi import InputError

Classifier = Literal["forest", "neighbours", "svm", "bayes", "tree", "logistic"]
Average = Literal["features", "patterns", "none"]
Pairing = Literal["ranks", "points", "off"]

_CHOICES = {"classifier": Classifier, "average": Average, "calibration": Pairing}
_LIMITS = {
    "cutoff_hz": (1, 30),
    "window_s": (0.1, 10),
    "threshold": (0, 1),
    "sure_lift": (0, 1),
    "interval": (0, 1),
    "features": (1, 49),
    "components": (1, 720),
    "trees": (1, 1000),
    "candidate_share": (0, 1),
    "least_mean": (0, 1),
    "splits": (1, 100),
    "language_weight": (0, 10),
}


@dataclass(frozen=True)
class Settings:
    """docs/wicg.md says which values are the paper's, and how the others were chosen.

    Attributes:
        pair: the (port, stream) to use, from 0. With None the 30 series are shared among all pairs.
        cutoff_hz: of the Butterworth filter; lowered for slow traffic.
        window_s: over which differences are summed, to split characters.
        threshold: of that curve, as a share of the way from its minimum to its maximum.
        sure_lift: a lift at least this probable is in every split.
        calibration: which points the linear map pairs: those of equal rank, or at equal times.
        interval: calibration stops when its 95% interval is within this share either way.
        features: how many statistics are kept, by information gain.
        components: how many the PCA keeps.
        average: what is averaged over each writer's repeats of a stroke before training.
        classifier: the forest, or one to compare it with.
        trees: in the forest.
        candidate_share: of the votes, that makes a type a candidate.
        least_mean: a split whose mean stroke probability is lower is dropped.
        splits: the most splits that survive.
        nearest: when the candidates make no character, answer with the one nearest to the votes.
        language_weight: of the language model's log probability, against the strokes'.
    """

    pair: tuple[int, int] | None = None
    cutoff_hz: float = 30.0
    window_s: float = 1.2
    threshold: float = 0.15
    sure_lift: float = 0.8
    calibration: Pairing = "ranks"
    interval: float = 0.1
    features: int = 24
    components: int = 7
    average: Average = "features"
    classifier: Classifier = "forest"
    trees: int = 10
    candidate_share: float = 0.3
    least_mean: float = 0.5
    splits: int = 3
    nearest: bool = True
    language_weight: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, kind in _CHOICES.items():
            if (value := getattr(self, name)) not in get_args(kind):
                raise InputError(f"{name} is {value!r}: choose from {', '.join(get_args(kind))}")
        for name, (low, high) in _LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} is {value}, but must be from {low} to {high}")
