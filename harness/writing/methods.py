"""The methods as plain data that can go to a worker, and what they say about a batch of trials."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import recognizer
from csi import Plan, Trial, UnusableRecordingError
from harness.files import stamp
from harness.writing.marking import Truth, mark, spans_s
from harness.writing.task import DEFAULT, WICG
from recognizer.store import Stored
from recognizer.writing.lexicon import STROKE_TYPES
from recognizer.writing.reading import WritingMethod

if TYPE_CHECKING:
    from harness.sources import Source

Recognizer = WritingMethod[Any]


@dataclass(frozen=True)
class Method:
    """A method and what it has learnt. With nothing stored, it is the bundled reader."""

    name: str
    stored: Stored | None = None

    @property
    def family(self) -> str:
        """Methods of one family prepare a recording in the same way."""
        return DEFAULT if self.name == DEFAULT else WICG

    def build(self, language: Path | None = None) -> Recognizer:
        model = _language(language, stamp(language)) if language else None
        if self.stored is None:
            return recognizer.WritingRecognizer(model)
        kind = recognizer.WritingRecognizer if self.name == DEFAULT else recognizer.WiCG
        return kind.from_stored(self.stored, model)


@lru_cache(2)
def _language(path: Path, version: tuple[int, ...]) -> recognizer.LanguageModel:
    return recognizer.LanguageModel.load(path)


@dataclass
class Answers:
    """What each method made of one trial. The dictionaries go by method.

    Attributes:
        said: the text that was read, or the name of the likeliest stroke.
        marks: for a passage, a row of `marking.MARKS` for each true character.
        ranked: for a single stroke, the three likeliest types.
        spans_s: for a passage, the (span, 2) of the characters found, and of their strokes.
    """

    name: str
    fields: dict[str, str]
    problem: str | None = None
    said: dict[str, str] = field(default_factory=dict)
    marks: dict[str, np.ndarray] = field(default_factory=dict)
    ranked: dict[str, tuple[int, ...]] = field(default_factory=dict)
    spans_s: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    true_spans_s: tuple[np.ndarray, np.ndarray] | None = None
    cpu_s: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Examiner:
    """Puts each recording of a batch to every method, so that it is made or read only once."""

    source: Source
    language: Path | None
    copybook: bool

    def __call__(self, batch: tuple[Plan, Sequence[Method]]) -> list[Answers]:
        plan, methods = batch
        has_text = any(prompt.fields["kind"] == "passage" for prompt in plan)
        built = [(method, method.build(self.language if has_text else None)) for method in methods]
        return [self._answers(trial, built) for trial in self.source.trials(plan)]

    def _answers(self, trial: Trial, built: Sequence[tuple[Method, Recognizer]]) -> Answers:
        answers = Answers(trial.name, dict(trial.fields), trial.problem)
        prepared: dict[str, Any] = {}
        for method, model in [] if trial.problem else built:
            name, started_s = method.name, time.process_time()
            try:
                if method.family not in prepared:
                    prepared[method.family] = model.prepare(trial.frames)
                if trial.fields["kind"] == "stroke":
                    best = answers.ranked[name] = model.stroke_types(prepared[method.family])[:3]
                    answers.said[name] = STROKE_TYPES[best[0]] if best else ""
                else:
                    self._read(trial, name, model, prepared[method.family], answers)
            except UnusableRecordingError as error:
                # It is left out for every method, so that all are scored on the same trials.
                return Answers(trial.name, answers.fields, f"{error} (method {name})")
            answers.cpu_s[name] = time.process_time() - started_s
        return answers

    def _read(
        self, trial: Trial, name: str, model: Recognizer, prepared: Any, answers: Answers
    ) -> None:
        reading = model.read(prepared)
        verdicts = model.read(prepared, trial.label) if self.copybook else None
        truth = Truth.of(trial.fields, trial.annotations)
        strokes = [stroke for character in reading.characters for stroke in character.strokes]
        answers.said[name], answers.marks[name] = reading.text, mark(truth, reading, verdicts)
        answers.spans_s[name] = spans_s(reading.characters), spans_s(strokes)
        if (stroke_s := truth.stroke_s) is not None:
            counts = answers.marks[name]["strokes"]
            last = counts.cumsum() - 1
            answers.true_spans_s = (
                np.c_[stroke_s[last + 1 - counts, 0], stroke_s[last, 1]],
                stroke_s,
            )
