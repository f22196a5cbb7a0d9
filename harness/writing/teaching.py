"""Teaching and calibrating the methods, from recordings and their prompts alone."""

from __future__ import annotations

import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from csi import InputError, Plan, Trial, UnusableRecordingError
from harness.results import Results
from harness.signs.fields import described, grouped, listed, numeric
from harness.task import Data, Study
from harness.writing.methods import Method, Recognizer
from harness.writing.task import DEFAULT, UNCALIBRATED, WICG, LanguageSpec, WiCGSpec, WritingTask
from recognizer import store

if TYPE_CHECKING:
    from harness.sources import Source

DESK = ("user", "room", "sitting")
"""The fields that a calibration holds for."""

_FAMILY_OF_KIND = {"writing": DEFAULT, "wicg": WICG}


@dataclass(frozen=True)
class Taught:
    """A method after its lessons, and an account of them."""

    method: Method
    strokes: int
    passages: int
    problems: dict[str, str]
    cpu_s: float


@dataclass(frozen=True)
class _Pupil:
    """All that a method's learning depends on, besides the recordings."""

    name: str
    settings: WiCGSpec | None = None
    seed: int = 0
    start: store.Stored | None = None

    def build(self) -> Recognizer:
        if self.settings is None:
            return Method(DEFAULT, self.start).build()
        return self.settings.build(self.name.partition("-")[2], self.seed)


def with_role(data: Data, role: str) -> Data:
    return Data(data.source, [prompt for prompt in data.plan if prompt.fields["role"] == role])


def ready_methods(task: WritingTask, study: Study, results: Results) -> list[Method]:
    """The task's methods, taught or loaded. One that has nothing to learn from is left out."""
    lessons, saved = with_role(study.train or study.data, "train"), _saved(task, study)
    methods = []
    for name in task.methods:
        lesson = WICG if name == UNCALIBRATED else name
        if lesson in saved or (name == DEFAULT and not task.adapt):
            methods.append(Method(name, saved.get(lesson)))
        elif lessons.plan:
            taught = teach(_pupil(task, lesson, study.seed), lessons, study)
            methods.append(replace(taught.method, name=name))
            results.problems |= {f"{k} (training)": why for k, why in taught.problems.items()}
            cost = f" in {taught.cpu_s:.0f} processor-seconds" if task.timing else ""
            results.notes.append(f"{_account(taught, lessons)}{cost}.")
        else:
            results.warnings.append(
                f"{name} was not run: it has nothing to learn from. Give it recordings with role "
                "train, or a `train:` block."
            )
    if not methods:
        raise InputError(f"task.methods: {results.warnings[0]}")
    if study.train and not task.needs_training:
        results.notes.append("`train:` was not used: default learns from it only with adapt: true.")
    return methods


def train(task: WritingTask, study: Study, out: Path) -> str:
    """Adapt the reader if `default` is among the methods, or else teach the first of them."""
    name = DEFAULT if DEFAULT in task.methods else task.methods[0].replace(UNCALIBRATED, WICG)
    start = _saved(task, study).get(name)
    if study.model and (name != DEFAULT or start is None):
        raise InputError("train.model: only a model of the method default can be taught further")
    data = study.train or study.data
    lessons = with_role(data, "train")
    lessons = lessons if lessons.plan else data
    taught = teach(replace(_pupil(task, name, study.seed), start=start), lessons, study)
    assert taught.method.stored
    store.save(out, taught.method.stored)
    problems = listed([f"{trial}: {why}" for trial, why in taught.problems.items()])
    return _account(taught, lessons) + (f"; left out {problems}." if problems else ".")


def teach(pupil: _Pupil, lessons: Data, study: Study) -> Taught:
    """A finished model is kept whole, so that a resumed run need not even load its lessons."""
    kept = study.workers.checkpoints
    if kept and (found := kept.load(kept.key(pupil, lessons))):
        return found[0]
    preparer = _Pupil(DEFAULT) if pupil.name == DEFAULT else replace(pupil, name=WICG)
    prepared = list(study.workers.over_trials(partial(_prepare, preparer), lessons, "Training"))
    problems = {each.name: each.problem for each in prepared if each.problem}
    if not (usable := [each for each in prepared if not each.problem]):
        causes = listed([f"{name}: {why}" for name, why in problems.items()], 1)
        raise InputError(f"no recording can teach {pupil.name}. Left out: {causes}")
    labels, users = ([each.fields[name] for each in usable] for name in ("label", "user"))
    model = pupil.build()
    started_s = time.process_time() - sum(each.cpu_s for each in usable)
    stored = model.fit([each.item for each in usable], labels, users).to_stored()
    strokes = sum(each.fields["kind"] == "stroke" for each in usable)
    cpu_s = time.process_time() - started_s
    taught = Taught(Method(pupil.name, stored), strokes, len(usable) - strokes, problems, cpu_s)
    if kept:
        kept.save(kept.key(pupil, lessons), pickle.dumps(taught, protocol=5))
    return taught


def calibrated(
    methods: Sequence[Method],
    desks: Sequence[tuple[str, ...]],
    most: int,
    study: Study,
    results: Results,
) -> list[list[Method]]:
    """The methods as calibrated for each desk, from at most `most` attempts.

    A sitting without attempts at 永 takes those of the writer's first sitting in that room.
    """
    wanting = [method for method in methods if method.name not in (DEFAULT, UNCALIBRATED)]
    if not wanting or not most:
        return [list(methods)] * len(desks)
    plan = with_role(study.data, "calibrate").plan
    attempts: dict[tuple[str, ...], Plan] = {}
    for desk, members in grouped([prompt.fields for prompt in plan], DESK).items():
        own = sorted((plan[i] for i in members), key=lambda prompt: numeric(prompt.fields["order"]))
        attempts[desk] = own[:most]
        attempts.setdefault(desk[:2], own[:most])
    plans = [attempts.get(desk) or attempts.get(desk[:2], []) for desk in desks]
    work = partial(_calibrate, study.data.source, wanting)
    fitted, lacking, used = [], [], []
    for desk, (own, count, problems) in zip(
        desks, study.workers.map(work, plans, "Calibration"), strict=True
    ):
        results.problems |= problems
        fitted.append([own.get(method.name, method) for method in methods])
        used += [count] if count else []
        lacking += [] if count else [described(DESK, desk)]
    if used:
        results.notes.append(f"Calibration took {sum(used) / len(used):.1f} attempts on average.")
    if lacking:
        results.notes.append(f"No usable 永, so wicg is not calibrated, for: {listed(lacking)}.")
    return fitted


@contextmanager
def language_file(spec: LanguageSpec, study: Study, results: Results) -> Iterator[Path | None]:
    """The model's file. One that is trained here lies with the run's work, so training resumes."""
    from recognizer.writing.language import model, train_file

    if spec.text_file is None:
        yield spec.model or (model.BUNDLED if spec.bundled else None)
        return
    results.notes.append(f"The language model was trained on {spec.text_file.name}.")
    kept = study.workers.checkpoints
    with TemporaryDirectory() as scratch:
        path = kept.folder / f"{kept.key(spec)}.lm" if kept else Path(scratch, "text.lm")
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            train_file(spec.text_file, path)
        yield path


def _pupil(task: WritingTask, name: str, seed: int) -> _Pupil:
    return _Pupil(DEFAULT) if name == DEFAULT else _Pupil(name, task.wicg, seed)


def _saved(task: WritingTask, study: Study) -> dict[str, store.Stored]:
    """The scenario's `train.model`, under the name of the method that it is a model of."""
    if study.model is None:
        return {}
    stored = store.load(study.model)
    name = _FAMILY_OF_KIND.get(stored.kind)
    if name is None:
        raise InputError(
            f"{study.model}: this is a {stored.kind} model, and it cannot read writing"
        )
    if name not in (method.replace(UNCALIBRATED, WICG) for method in task.methods):
        raise InputError(f"{study.model}: this is a model of {name}, which task.methods lacks")
    try:
        Method(name, stored).build()
    except InputError as error:
        raise InputError(f"{study.model}: {error}") from error
    return {name: stored}


def _account(taught: Taught, lessons: Data) -> str:
    return (
        f"{taught.method.name} learnt from {taught.strokes:,} single strokes and "
        f"{taught.passages:,} passages ({lessons.source.origin})"
    )


@dataclass(frozen=True)
class _Prepared:
    name: str
    fields: dict[str, str]
    problem: str | None
    item: Any = None
    cpu_s: float = 0.0


def _prepare(method: _Pupil | Method, trial: Trial) -> _Prepared:
    fields, model, started_s = dict(trial.fields), method.build(), time.process_time()
    try:
        item = None if trial.problem else model.prepare(trial.frames)
    except UnusableRecordingError as error:
        return _Prepared(trial.name, fields, str(error))
    return _Prepared(trial.name, fields, trial.problem, item, time.process_time() - started_s)


def _calibrate(
    source: Source, methods: Sequence[Method], plan: Plan
) -> tuple[dict[str, Method], int, dict[str, str]]:
    """The calibrated methods by name, how many attempts that took, and any unusable recordings."""
    attempts = [_prepare(methods[0], trial) for trial in source.trials(plan)]
    problems = {each.name: each.problem for each in attempts if each.problem}
    if not (usable := [each.item for each in attempts if not each.problem]):
        return {}, 0, problems
    models: dict[str, Any] = {method.name: method.build().calibrated(usable) for method in methods}
    fitted = {name: Method(name, model.to_stored()) for name, model in models.items()}
    return fitted, models[methods[0].name].attempts_used, problems
