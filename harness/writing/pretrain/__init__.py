"""Train the reader from nothing, on simulated recordings. This made the bundled model."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np
import torch

from csi import InputError
from harness.console import progress_bars
from harness.workers import Workers
from harness.writing.pretrain.lessons import lesson
from recognizer.writing.reader.model import WritingRecognizer
from recognizer.writing.reader.network import Network
from recognizer.writing.reader.training import Example, Lesson, train

_SHARD = 100  # Recordings in one file.
_BY_STEP = [field.name for field in fields(Example) if field.name != "sensitivity"]


def pretrain(out: Path, recordings: int, course: Lesson, jobs: int | None = None) -> None:
    """Simulate, train, and write the new file `out`. Interrupted, it resumes from `OUT.work`."""
    if out.exists():
        raise InputError(f"{out}: already exists; choose a new --out")
    work = out.with_name(f"{out.name}.work")
    work.mkdir(exist_ok=True)
    examples = list(simulated(work, recordings, course.seed, jobs))
    torch.manual_seed(course.seed)
    network = Network()
    checkpoint = work / f"training-{course.seed}-{recordings}-{course.steps}.pt"
    with progress_bars() as bars:
        bar = bars.add_task("Train", total=course.steps)
        train(network, examples, course, checkpoint, lambda at, _: bars.update(bar, completed=at))
    WritingRecognizer(None, network).save(out)
    shutil.rmtree(work)


def simulated(work: Path, recordings: int, seed: int, jobs: int | None) -> Iterator[Example]:
    """The training set. What `work` does not hold yet is simulated and kept there."""
    spans = [range(at, min(at + _SHARD, recordings)) for at in range(0, recordings, _SHARD)]
    with Workers(jobs) as workers:
        paths = list(workers.map(partial(_shard, work, seed), spans, "Simulate"))
    for path in paths:
        with np.load(path) as arrays:
            columns = {name: np.split(arrays[name], arrays["ends"][:-1]) for name in _BY_STEP}
            for row, turns in enumerate(arrays["sensitivity"]):
                yield Example(sensitivity=turns, **{name: columns[name][row] for name in _BY_STEP})


def _shard(work: Path, seed: int, span: range) -> Path:
    path = work / f"lessons-{seed}-{span.start}-{span.stop}.npz"
    if not path.exists():
        examples = [lesson(seed, index) for index in span]
        arrays = {name: np.concatenate([getattr(x, name) for x in examples]) for name in _BY_STEP}
        arrays["sensitivity"] = np.stack([example.sensitivity for example in examples])
        arrays["ends"] = np.cumsum([len(example.echo) for example in examples])
        draft = path.with_suffix(".part.npz")
        np.savez(draft, allow_pickle=False, **arrays)
        draft.replace(path)
    return path
