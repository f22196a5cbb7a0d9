"""The `task:` block for calligraphy."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from harness.scenario.base import Text
from harness.task import Study, Task

if TYPE_CHECKING:
    from csi import Plan
    from harness.results import Results


class WritingTask(Task):
    """People copy a text with a brush."""

    kind: Literal["writing"]
    text: Text | None = None

    def plan(self, seed: int, *, purpose: str = "all") -> Plan:
        raise NotImplementedError

    def select(self, held: Plan, *, purpose: str = "all") -> tuple[Plan, list[str]]:
        raise NotImplementedError

    def evaluate(self, study: Study) -> Results:
        raise NotImplementedError

    def train(self, study: Study, out: Path) -> str:
        raise NotImplementedError
