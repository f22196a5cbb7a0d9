"""Steps 7, 8 and 10: prune the splits, look the strokes up in any order, and check the order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from recognizer.writing.lexicon import lexicon

Span = tuple[int, int]
"""A stroke that is made of the pieces from the first number up to, not including, the second."""

_FLOOR = 0.02  # added to a share of the votes, so that a type with none is unlikely, not impossible
_REFUSED = 1e3
_TIE_BREAK = 1e-9


def surviving_splits(
    probability: Mapping[Span, float], pieces: int, least_mean: float, most: int
) -> list[tuple[Span, ...]]:
    """The best ways to join `pieces` into strokes, by the mean of their strokes' probabilities.

    Those under `least_mean` are dropped, unless that leaves none: then the best one stays.
    Among splits with equally many strokes, the best sums are the best means, so dynamic
    programming over (pieces used, strokes made) is exact.

    >>> surviving_splits({(0, 1): 0.3, (1, 2): 0.4, (0, 2): 0.9}, 2, 0.5, 3)
    [((0, 2),)]
    """
    best: list[dict[int, list[tuple[float, tuple[Span, ...]]]]] = [{} for _ in range(pieces + 1)]
    best[0][0] = [(0.0, ())]
    for span in sorted(probability):
        for count, ways in best[span[0]].items():
            longer = [(total + probability[span], (*split, span)) for total, split in ways]
            rivals = best[span[1]].get(count + 1, [])
            best[span[1]][count + 1] = sorted(rivals + longer, reverse=True)[:most]
    ranked = sorted(
        ((total / count, count, way) for count, ways in best[-1].items() for total, way in ways),
        reverse=True,
    )
    kept = [split for mean, _, split in ranked[:most] if mean >= least_mean - _TIE_BREAK]
    return kept or [ranked[0][2]]


@dataclass(frozen=True)
class Match:
    """A character that some strokes make.

    Attributes:
        log_likelihood: of the types that the strokes are taken for, against their likeliest ones,
            plus the character's prior.
        places: for each stroke as written, its place in the character's standard order.
    """

    char: str
    log_likelihood: float
    places: tuple[int, ...]

    @property
    def first_wrong(self) -> int | None:
        """The first stroke out of turn. A swap of two strokes of one type cannot be seen."""
        return next((i for i, place in enumerate(self.places) if place != i), None)

    @property
    def order_ok(self) -> bool | None:
        return None if lexicon()[self.char].suspect else self.first_wrong is None


def look_up(
    probability: np.ndarray, allowed: np.ndarray, log_prior: np.ndarray, most: int
) -> list[Match]:
    """The likeliest characters whose strokes, in any order, can each be given an allowed type.

    `probability` and `allowed` are (stroke, type), and `log_prior` has a value for each character
    of the lexicon. Each character is one assignment problem. Few are solved, because letting every
    stroke choose freely gives a bound that rules out the rest.
    """
    count = len(probability)
    rows, types = _with_strokes(count)
    odds = (probability + _FLOOR) / (probability.max(1, keepdims=True) + _FLOOR)
    cost = np.where(allowed, -np.log(odds), _REFUSED)
    costs = cost.astype(np.float32)[:, types]  # (written, standard, character)
    bounds = np.maximum(costs.min(0).sum(0), costs.min(1).sum(0)) - log_prior[rows]
    turn = np.arange(count)
    out_of_turn = _TIE_BREAK * (turn[:, None] - turn) ** 2
    found: list[tuple[float, int, np.ndarray]] = []
    worst = _REFUSED / 2
    for row in np.argsort(bounds, kind="stable"):
        if bounds[row] > worst + 1e-4:
            break
        table = cost[:, types[:, row]]
        places = linear_sum_assignment(table + out_of_turn)[1]
        if (total := table[turn, places].sum() - log_prior[rows[row]]) < worst:
            found = sorted([*found, (total, row, places)], key=lambda item: item[:2])[:most]
            worst = found[-1][0] if len(found) == most else worst
    chars = lexicon().chars
    return [Match(chars[rows[row]], -total, tuple(places.tolist())) for total, row, places in found]


def best_matches(
    splits: Sequence[np.ndarray], share: float, nearest: bool, log_prior: np.ndarray, most: int
) -> list[tuple[Match, int]]:
    """The likeliest characters, each with the split that makes it. A split is (stroke, type).

    A stroke's candidates are the types with `share` of its votes, or else its likeliest. If they
    make no character and `nearest` is set, every type is allowed, at the price of its few votes.
    """
    masks = [t >= np.minimum(share - _TIE_BREAK, t.max(1, keepdims=True)) for t in splits]
    found: dict[str, tuple[Match, int]] = {}
    for is_loose in (False, True)[: 1 + nearest]:
        matches = [
            (_in_standard_order(match, mask), number)
            for number, (table, mask) in enumerate(zip(splits, masks, strict=True))
            for match in look_up(table, mask | is_loose, log_prior, most)
        ]
        for match, number in sorted(matches, key=lambda pair: -pair[0].log_likelihood):
            found.setdefault(match.char, (match, number))
        if found:
            break
    return list(found.values())[:most]


def _in_standard_order(match: Match, is_candidate: np.ndarray) -> Match:
    """Give the writer the benefit of the doubt, if the standard order fits the candidate types."""
    types = lexicon()[match.char].types
    turn = tuple(range(len(types)))
    if is_candidate[turn, types].all():
        return Match(match.char, match.log_likelihood, turn)
    return match


@cache
def _with_strokes(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lexicon's rows that have `count` strokes, and their types (stroke, character)."""
    book = lexicon()
    rows = np.flatnonzero(np.diff(book.first_stroke) == count)
    types = book.types[book.first_stroke[rows] + np.arange(count)[:, None]]
    return rows, types.astype(np.intp)
