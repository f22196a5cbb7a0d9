"""Simulated people who do what a prompt asks."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

import csi
from harness.sources.people_spec import BystanderSpec, PeopleSpec
from sim.body.bystander import Walk, random_walk
from sim.body.motion import Motion
from sim.body.seated import Body, random_body
from sim.body.signer import Signer, perform_sign, random_signer
from sim.body.signs import Forms, Sign, built_in_signs, random_sign

if TYPE_CHECKING:
    from harness.task import Task

_RANDOM_LABEL = re.compile(r"random-\d+")
_SIGNER_PLACE_M, _SITTING_PLACE_M = 0.05, 0.015


@dataclass(frozen=True)
class Performance:
    """What a person did, with fields and annotations for the trial that records it."""

    motion: Motion
    fields: dict[str, str]
    annotations: dict[str, Any]


def check(task: Task, people: PeopleSpec) -> None:
    """Raise `InputError` if the task has a label that these people cannot perform."""
    for label in getattr(task, "labels", None) or ():
        _forms(label, people)


def perform(prompt: csi.Prompt, people: PeopleSpec, seed: int) -> Performance:
    """One attempt at a prompt. Any ranges in `people` must have been drawn."""
    performance = _sign(prompt, people, seed)
    if prompt.script:
        performance.annotations["script"] = dict(prompt.script)
    if walk := _walk(prompt, people, seed):
        return replace(performance, motion=walk.beside(performance.motion))
    return performance


def pieces(prompt: csi.Prompt, people: PeopleSpec, seed: int) -> Iterator[Motion]:
    """The motion of `perform` in bounded pieces. Each starts with the last sample before it."""
    yield perform(prompt, people, seed).motion


def _sign(prompt: csi.Prompt, people: PeopleSpec, seed: int) -> Performance:
    variation, label, user = people.variation, prompt.fields["label"], prompt.fields.get("user")
    signer, habit = _signer(seed, user, variation.people)
    rng = csi.rng(seed, "attempt", prompt.name)
    forms = _forms(label, people)
    whim = rng.random() if variation.attempts else 0.0
    sign = forms.signs[int(len(forms.signs) * (habit if forms.habit else whim))]
    body = _body(prompt, people, seed, _SIGNER_PLACE_M)
    signing = perform_sign(sign, rng, body, signer, variation.attempts)
    times_s = [round(signing.start_s, 3), round(signing.end_s, 3)]
    return Performance(signing.motion, {}, {"sign_s": times_s})


def _forms(label: str, people: PeopleSpec) -> Forms:
    if own := people.signs.get(label):
        left = own.left if isinstance(own.left, str) else [vars(key) for key in own.left]
        return Forms((Sign.from_keyframes([vars(key) for key in own.right], left),))
    if label in built_in_signs():
        return built_in_signs()[label]
    if _RANDOM_LABEL.fullmatch(label):
        return _random_forms(label)
    known = [*people.signs, *built_in_signs()]
    nearest = difflib.get_close_matches(label.lower(), known, 1)
    raise csi.InputError(
        f"task.labels: the simulator has no sign called {label!r}"
        + (f" (did you mean {nearest[0]!r}?)" if nearest else "")
        + f": give its keyframes under source.people.signs, or choose from {', '.join(known)}"
        " and random-1, random-2 and so on"
    )


@lru_cache(1024)
def _random_forms(label: str) -> Forms:
    return Forms((random_sign(csi.rng(0, "gesture", label)),))


@lru_cache(256)
def _signer(seed: int, user: str | None, spread: float) -> tuple[Signer, float]:
    rng = csi.rng(seed, "signer", user)
    return random_signer(rng, spread), rng.random() if spread else 0.0


@lru_cache(256)
def _person(
    seed: int, user: str | None, sitting: str | None, spread: float
) -> tuple[Body, np.ndarray, np.ndarray]:
    """A person, and standard normal draws for their usual place and for this sitting's."""
    rng = csi.rng(seed, "body", user)
    today = csi.rng(seed, "sitting", user, sitting).standard_normal(2)
    return random_body(rng, spread), spread * rng.standard_normal(2), today


def _body(prompt: csi.Prompt, people: PeopleSpec, seed: int, place_sigma_m: float) -> Body:
    user, sitting = prompt.fields.get("user"), prompt.fields.get("sitting")
    body, usual, today = _person(seed, user, sitting, people.variation.people)
    x, y = (place_sigma_m * usual + _SITTING_PLACE_M * people.variation.sittings * today).tolist()
    return replace(
        body,
        seat_m=(x + people.offset_m[0], y + people.offset_m[1], float(people.offset_m[2])),
        hand_rcs_m2=people.hand_rcs_m2 or body.hand_rcs_m2,
        fingers=people.hand == "fingers",
        left_handed=people.handed == "left",
        breathing_m=people.breathing_m,
        sway_m=people.sway_m,
    )


def _walk(prompt: csi.Prompt, people: PeopleSpec, seed: int) -> Walk | None:
    if not people.bystander:
        return None
    where = people.bystander if isinstance(people.bystander, BystanderSpec) else BystanderSpec()
    rng = csi.rng(seed, "bystander", prompt.name)
    return random_walk(rng, where.x_m, where.y_m, where.speed_m_per_s)
