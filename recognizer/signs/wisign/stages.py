"""Classifiers of feature vectors: the staged SVM, and the linear-programming SVM."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import factorial
from sklearn.preprocessing import PolynomialFeatures

Points = NDArray[np.float64]
Classes = NDArray[np.intp]


class Binary(Protocol):
    """A two-class machine, as in scikit-learn. Its decision is positive for +1."""

    def fit(self, points: Points, signs: NDArray[np.int_], /, sample_weight: Points) -> Self: ...
    def decision_function(self, points: Points, /) -> Points: ...


@dataclass(frozen=True)
class Stages:
    """Each machine claims points for its class and passes the others on, in the end to `last`."""

    machines: tuple[tuple[int, Binary], ...]
    last: int

    @classmethod
    def fit(
        cls, make: Callable[[], Binary], points: Points, classes: Classes, costs: Points
    ) -> Self:
        """Peel off the best-separated class at each stage. `costs` are each point's C."""
        *peeled, last = peeling_order(points, classes)
        machines, left = [], np.ones(len(points), bool)
        for chosen in peeled:
            signs = np.where(classes[left] == chosen, 1, -1)
            machines.append((chosen, make().fit(points[left], signs, sample_weight=costs[left])))
            left &= classes != chosen
        return cls(tuple(machines), last)

    def predict(self, points: Points) -> Classes:
        answers = np.full(len(points), self.last)
        for chosen, machine in reversed(self.machines):
            answers[machine.decision_function(points) > 0] = chosen
        return answers


def peeling_order(points: Points, classes: Classes) -> list[int]:
    """The classes, each the best separated of those that are left.

    Two classes' separation is the distance between their means over their joint spread, and a
    class is as well separated as it is from its nearest rival.

    >>> peeling_order(np.array([[0.0], [1], [9], [10], [2], [3]]), np.array([0, 0, 1, 1, 2, 2]))
    [1, 0, 2]
    """
    left = np.unique(classes)
    means = np.array([points[classes == c].mean(0) for c in left])
    spreads = np.array([points[classes == c].var(0).sum() for c in left])
    apart = ((means[:, None] - means) ** 2).sum(-1) / (spreads[:, None] + spreads + 1e-9)
    np.fill_diagonal(apart, np.inf)
    order = []
    while len(left):
        best = apart.min(1).argmax()
        order.append(int(left[best]))
        left, apart = np.delete(left, best), np.delete(np.delete(apart, best, 0), best, 1)
    return order


class LinearProgramSVM:
    """Wu and Dietterich's SVM (ICML 2004), with the kernel K(u, v) = (u.v / dimensions + 1)^degree.

        f(x) = sum_j y_j alpha_j K(x_j, x) + b
        minimise sum_j alpha_j + sum_i C_i xi_i   subject to   y_i f(x_i) + xi_i >= 1

    with alpha and xi at least 0. Auxiliary points differ from primary ones only in their C. The
    kernel is a dot product of monomials, so the programme is stated in those, and grows in
    proportion to the number of points rather than its square.
    """

    def __init__(self, degree: int) -> None:
        self.degree = degree

    def fit(self, points: Points, signs: NDArray[np.int_], /, sample_weight: Points) -> Self:
        self._monomials = PolynomialFeatures(self.degree).fit(points)
        signed = self._lifted(points) * signs[:, None]
        count, width = signed.shape
        # The unknowns are alpha, xi, the monomials' weights w = signed.T @ alpha, and b.
        rows = sparse.block_array(
            [
                [None, -sparse.eye_array(count), -signed, -signs[:, None]],
                [signed.T, None, -sparse.eye_array(width), None],
            ],
            format="csr",
        )
        result = linprog(
            np.concatenate([np.ones(count), sample_weight, np.zeros(width + 1)]),
            A_ub=rows[:count],
            b_ub=-np.ones(count),
            A_eq=rows[count:],
            b_eq=np.zeros(width),
            bounds=[(0, None)] * (2 * count) + [(None, None)] * (width + 1),
        )
        self.alpha_, self.objective_ = result.x[:count], result.fun
        self._weights, self._bias = result.x[2 * count : -1], result.x[-1]
        return self

    def decision_function(self, points: Points, /) -> Points:
        return self._lifted(points) @ self._weights + self._bias

    def _lifted(self, points: Points) -> Points:
        powers = self._monomials.powers_
        ways = factorial(self.degree) / factorial(self.degree - powers.sum(1))
        weights = np.sqrt(ways / factorial(powers).prod(1))
        return self._monomials.transform(points / np.sqrt(points.shape[1])) * weights
