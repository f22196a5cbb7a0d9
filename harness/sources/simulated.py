"""The simulator as a source: a simulated person performs each prompt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

import csi
import sim
from harness.scenario.ranges import drawn
from harness.sources import Source, performer
from harness.sources.sim_spec import SimSpec

if TYPE_CHECKING:
    from harness.task import Task

_BETWEEN_PROMPTS_S = 1.5
_STREAM_CHUNK_S = 0.25


@dataclass(frozen=True)
class SimSource(Source):
    """Trials in a room that depends on the seed alone, never on a prompt's label.

    Attributes:
        task: whose prompts `stream` performs.
    """

    spec: SimSpec
    seed: int
    task: Task | None = field(default=None, compare=False)

    @classmethod
    def checked(cls, spec: SimSpec, task: Task, seed: int) -> SimSource:
        """The source, if its people can perform the task and its devices fit in the room."""
        performer.check(task, spec.people)
        source = cls(spec, seed, task)
        source.scene(spec)
        return source

    @property
    def origin(self) -> str:
        return "simulated"

    def settled(self, plan: csi.Plan, folder: object) -> SimSource:
        return replace(self, task=None)

    def scene(self, spec: SimSpec, prompt: csi.Prompt | None = None) -> sim.Scene:
        """The scene of a spec (a range counts as its middle), as it is in a prompt's sitting."""
        sitting: tuple[str | None, ...] = ()
        if prompt and any(vars(spec.drift).values()):
            sitting = prompt.fields.get("user"), prompt.fields.get("sitting")
        try:
            return _scene(_Surroundings(spec), self.seed, sitting)
        except csi.InputError as error:
            raise csi.InputError(f"source: {error}") from None

    def trials(self, plan: csi.Plan) -> Iterator[csi.Trial]:
        has_ranges = True
        for prompt in plan:
            spec, values = drawn(self.spec, self.seed, prompt) if has_ranges else (self.spec, {})
            has_ranges = bool(values)
            act = performer.perform(prompt, spec.people, self.seed)
            generator = csi.rng(self.seed, "record", prompt.name)
            frames = sim.record(
                self.scene(spec, prompt), act.motion, spec.traffic.build(), generator
            )
            fields = {**prompt.fields, **act.fields, **values}
            yield csi.Trial(prompt.name, _as_set_up(frames, spec), fields, act.annotations)

    def stream(self) -> Iterator[csi.Frames]:
        """The first person does the task's prompts again and again, with a rest after each."""
        if self.task is None:
            raise csi.InputError("source: a simulated stream needs a task to perform")
        plan = self.task.plan(self.seed, purpose="test")
        first, people = plan[0], ("user", "sitting")
        own = [p for p in plan if all(p.fields.get(k) == first.fields.get(k) for k in people)]
        spec, _ = drawn(self.spec, self.seed, first)

        def motions() -> Iterator[sim.Motion]:
            last = None
            for lap in count():
                for prompt in own:
                    again = replace(prompt, name=f"{prompt.name}-{lap}")
                    for index, piece in enumerate(performer.pieces(again, spec.people, self.seed)):
                        if last is not None and index == 0:
                            yield _moving_on(last, piece)
                        yield (last := piece)

        traffic = spec.traffic.build()
        size = max(1, round(_STREAM_CHUNK_S * traffic.frames_per_s))
        generator = csi.rng(self.seed, "stream")
        for frames in sim.record_chunks(
            self.scene(spec, first), motions(), traffic, generator, size
        ):
            yield _as_set_up(frames, spec)


def _as_set_up(frames: csi.Frames, spec: SimSpec) -> csi.Frames:
    """Nobody measures the devices again after they have drifted."""
    return replace(frames, setup=spec.link.setup()) if any(vars(spec.drift).values()) else frames


def _moving_on(before: sim.Motion, after: sim.Motion) -> sim.Motion:
    """A slow change from the last pose of one motion to the first of the next."""
    t = np.linspace(0, 1, round(_BETWEEN_PROMPTS_S * after.rate_hz) + 1, dtype=np.float32)
    start, eased = before.ends_m[-1], (t * t * (3 - 2 * t))[:, None, None, None]
    return replace(after, ends_m=start + eased * (after.ends_m[0] - start))


class _Surroundings:
    """A spec that equals any other with the same scene, so that scenes can be cached."""

    def __init__(self, spec: SimSpec) -> None:
        self.spec = spec
        self._key = spec.room, spec.link, spec.card, spec.obstacle, spec.drift, spec.bounces

    def __hash__(self) -> int:
        return hash((self.spec.room.size_m, self.spec.room.layout, self.spec.link.distance_m))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Surroundings) and self._key == other._key


@lru_cache(64)
def _scene(surroundings: _Surroundings, seed: int, sitting: tuple[str | None, ...]) -> sim.Scene:
    spec = surroundings.spec
    if sitting:
        today = int(csi.rng(seed, "drift", *sitting).integers(2**62))
        return _scene(surroundings, seed, ()).drifted(today, **vars(spec.drift))
    scene = sim.Scene(spec.room.build(seed), spec.link.build(), spec.card.build(), spec.bounces)
    if obstacle := spec.obstacle:
        return scene.obstructed(obstacle.material.build(), obstacle.along, obstacle.size_m)
    return scene
