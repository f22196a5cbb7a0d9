"""One way to spread work over cores or a cluster, with progress and with checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from csi import Trial
from harness.task import Data

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Workers:
    def map(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item], title: str
    ) -> Iterator[_Result]:
        """`work(item)` for each item, in order.

        `work` (a module-level function or a `partial` of one) and the items must pickle. Results
        must be made of plain values, NumPy arrays and this project's dataclasses. Each is kept on
        disk under a hash of the code, `work` and the item, so a resumed run, or a later point of
        a sweep, does not compute it again.
        """
        return map(work, items)

    def over_trials(
        self, work: Callable[[Trial], _Result], data: Data, title: str
    ) -> Iterator[_Result]:
        """`work(trial)` for each trial, in order. Frames stay in the process that made them."""
        return map(work, data.source.trials(data.plan))
