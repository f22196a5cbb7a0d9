"""Train a language model on any text, with checkpoints."""

import hashlib
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from csi import InputError, rng
from csi.dat import StrPath
from recognizer import store
from recognizer.writing.language.model import LanguageModel
from recognizer.writing.language.network import WIDEST, Network
from recognizer.writing.language.text import GAP, Vocabulary, read_text
from recognizer.writing.lexicon import lexicon

SHORTEST_TEXT = 1000
_STREAMS, _SPAN = 64, 32
_RANDOM_RIVALS = 192
_RESTART_SHARE = 1 / 16
_HELD_OUT_BLOCK, _HELD_OUT_BLOCKS = 100, 300
_CHECKPOINT_EVERY_S = 60.0


@dataclass(frozen=True)
class Recipe:
    """How to train.

    Attributes:
        epochs: passes over the text. A short text gets `min_steps` updates all the same.
        bfloat16: about three times as fast on a processor with AVX-512 BF16, far slower on others.
    """

    width: int = 256
    epochs: float = 2.5
    min_steps: int = 100
    learning_rate: float = 8e-3
    weight_decay: float = 0.05
    dropout: float = 0.05
    bfloat16: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not 8 <= self.width <= WIDEST:
            raise InputError(f"width is {self.width}, but must be from 8 to {WIDEST}")
        if not 0 < self.epochs <= 1000:
            raise InputError(f"epochs is {self.epochs}, but must be above 0 and at most 1000")


@dataclass(frozen=True)
class Report:
    """How far training has got. `perplexity` is the best so far on the held-out text."""

    step: int
    steps: int
    characters: int
    perplexity: float


def train_file(
    text_path: StrPath,
    out: StrPath,
    recipe: Recipe | None = None,
    progress: Callable[[Report], None] | None = None,
) -> Report:
    """Train on a text file and write the new file `out`. Called again, it resumes.

    Until it has finished, its state is kept beside `out`, in `out.checkpoint`.
    """
    out = Path(out)
    if out.exists():
        raise InputError(f"{out}: already exists; choose another name")
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    model, report = train(
        read_text(text_path), recipe, name=str(text_path), checkpoint=checkpoint, progress=progress
    )
    model.save(out)
    checkpoint.unlink(missing_ok=True)
    return report


def train(
    text: Iterable[str],
    recipe: Recipe | None = None,
    *,
    held_out: str | None = None,
    name: str = "the text",
    checkpoint: Path | None = None,
    progress: Callable[[Report], None] | None = None,
) -> tuple[LanguageModel, Report]:
    """A model of `text`, which may come in pieces. Memory is a few bytes a character.

    The weights that are kept are those that do best on `held_out`. By default that is taken out of
    the text: blocks of 100 characters, evenly spread, at most 5% of it and 30,000 characters.
    """
    vocabulary = Vocabulary("".join(lexicon()))
    pieces = [text] if isinstance(text, str) else text
    tokens = np.concatenate([np.zeros(1, np.int16), *map(vocabulary.encode, pieces)])
    tokens = tokens[1:][(tokens[1:] != GAP) | (tokens[:-1] != GAP)]
    if (count := np.count_nonzero(tokens)) < SHORTEST_TEXT:
        raise InputError(
            f"{name}: only {count} characters are in the lexicon; training needs {SHORTEST_TEXT}"
        )
    if held_out is None:
        tokens, held = _hold_out(tokens)
    else:
        held = vocabulary.encode(held_out)
    with torch.random.fork_rng():
        run = _Run(tokens, held, len(vocabulary), recipe or Recipe())
        if checkpoint is not None and checkpoint.exists():
            run.restore(checkpoint)
        saved_s = time.monotonic()
        while run.step < run.steps:
            run.advance()
            if checkpoint is not None and time.monotonic() - saved_s >= _CHECKPOINT_EVERY_S:
                run.save(checkpoint)
                saved_s = time.monotonic()
            if progress is not None:
                progress(run.report)
    run.network.load_state_dict(run.best)
    return LanguageModel(vocabulary.chars, run.network), run.report


def _hold_out(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blocks = np.clip(len(tokens) // (20 * _HELD_OUT_BLOCK), 1, _HELD_OUT_BLOCKS)
    starts = (2 * np.arange(blocks) + 1) * len(tokens) // (2 * blocks)
    held = starts[:, None] + np.arange(_HELD_OUT_BLOCK)
    return np.delete(tokens, held), tokens[held].ravel()


class _Run:
    """One training. Each step's random draws follow from its number, so a resumed run is exact."""

    def __init__(self, tokens: np.ndarray, held: np.ndarray, size: int, recipe: Recipe) -> None:
        self.tokens, self.recipe = tokens, recipe
        self.identity = hashlib.blake2b(tokens.tobytes() + repr(recipe).encode()).hexdigest()
        padded = np.pad(held, (0, -len(held) % _HELD_OUT_BLOCK))
        self.held = torch.from_numpy(padded).long().view(-1, _HELD_OUT_BLOCK).T
        self.characters = int(np.count_nonzero(tokens))
        self.steps_per_epoch = math.ceil(len(tokens) / (_STREAMS * _SPAN))
        self.steps = max(math.ceil(recipe.epochs * self.steps_per_epoch), recipe.min_steps)
        self.check_every = max(5, self.steps_per_epoch // 2)

        counts = torch.bincount(torch.from_numpy(tokens), minlength=size) + 0.5
        share = counts / counts.sum()
        absent = (1 - share) ** (_STREAMS * _SPAN) * (1 - 1 / size) ** _RANDOM_RIVALS
        self.log_chance_of_rival = torch.log1p(-absent)
        torch.manual_seed(rng(recipe.seed, "language").integers(2**63))
        self.network = Network(size, recipe.width)
        self.network.bias.data = share.log()
        groups = [
            {"params": [p for p in self.network.parameters() if p.ndim == rank], "weight_decay": w}
            for rank, w in ((2, recipe.weight_decay), (1, 0.0))
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        self.memory = self.network.blank(_STREAMS)
        self.step, self.perplexity, self.best = 0, math.inf, self._weights()

    @property
    def report(self) -> Report:
        return Report(self.step, self.steps, self.characters, self.perplexity)

    def advance(self) -> None:
        draws = rng(self.recipe.seed, "language", "step", self.step)
        torch.manual_seed(draws.integers(2**63))
        warmth = min(1, (self.step + 1) / min(100, self.steps / 10))
        for group in self.optimizer.param_groups:
            group["lr"] = self.recipe.learning_rate * warmth * (1 - self.step / self.steps)
        self.optimizer.zero_grad()
        self._loss(self._batch(draws), draws).backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimizer.step()
        self.step += 1
        if (self.steps - self.step) % self.check_every == 0:
            perplexity = float(self.network.surprise(self.held).nanmean().exp())
            if not perplexity >= self.perplexity:
                self.perplexity, self.best = perplexity, self._weights()

    def _batch(self, draws: np.random.Generator) -> np.ndarray:
        """The next stretch of each stream, (time + 1, stream). A few streams forget their past."""
        epoch, place = divmod(self.step, self.steps_per_epoch)
        shift = rng(self.recipe.seed, "language", "epoch", epoch).integers(len(self.tokens))
        starts = shift + np.arange(_STREAMS) * len(self.tokens) // _STREAMS + place * _SPAN
        batch = self.tokens.take(starts + np.arange(_SPAN + 1)[:, None], mode="wrap")
        afresh = (draws.random(_STREAMS) < _RESTART_SHARE) | (place == 0)
        batch[0, afresh] = GAP
        self.memory[torch.from_numpy(afresh)] = 0
        return batch

    def _loss(self, batch: np.ndarray, draws: np.random.Generator) -> Tensor:
        """Sampled softmax: the rivals are the batch's own characters and a few drawn at random.

        Taking each rival's log chance of being there off its logit makes the model learn the
        probabilities of the full softmax, at a tenth of the cost.
        """
        network, dropout = self.network, self.recipe.dropout
        drawn = draws.integers(len(network.bias), size=_RANDOM_RIVALS)
        rivals, local = torch.from_numpy(np.r_[batch.ravel(), drawn, GAP]).unique(
            return_inverse=True
        )
        local = local[: batch.size].view(batch.shape)
        embedding = functional.embedding(rivals, network.embedding)
        bias = (network.bias - self.log_chance_of_rival)[rivals]
        with torch.autocast("cpu", torch.bfloat16, enabled=self.recipe.bfloat16):
            given = functional.embedding(local[:-1], functional.dropout(embedding, dropout))
            context, memory = network(given, self.memory)
            context = context * functional.dropout(torch.ones_like(context[:1]), dropout)
            logits = functional.linear(context.flatten(0, 1), embedding[1:], bias[1:])
        self.memory = memory.detach()
        wanted = local[1:].flatten() - 1
        return functional.cross_entropy(logits, wanted, ignore_index=-1).float()

    def _weights(self) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.network.state_dict().items()}

    def _parts(self) -> dict[str, Any]:
        moments = {f"adam{i}": state for i, state in self.optimizer.state_dict()["state"].items()}
        run = {"memory": self.memory}
        return {"now": self.network.state_dict(), "best": self.best, "run": run, **moments}

    def save(self, path: Path) -> None:
        arrays = {
            f"{part}/{name}": value.numpy()
            for part, values in self._parts().items()
            for name, value in values.items()
        }
        about = {"identity": self.identity, "step": self.step, "perplexity": self.perplexity}
        partial = path.with_name(f"{path.name}.partial")
        partial.unlink(missing_ok=True)
        store.save(partial, store.Stored("language checkpoint", about, arrays))
        partial.replace(path)

    def restore(self, path: Path) -> None:
        stored = store.load(path, "language checkpoint")
        if stored.settings.get("identity") != self.identity:
            raise InputError(f"{path}: left by another text or other settings; delete it to start")
        parts: dict[str, dict[str, Tensor]] = {}
        for key, array in stored.arrays.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = torch.tensor(array)
        self.network.load_state_dict(parts.pop("now"))
        self.best, self.memory = parts.pop("best"), parts.pop("run")["memory"]
        moments = {int(part.removeprefix("adam")): state for part, state in parts.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        self.step, self.perplexity = stored.settings["step"], stored.settings["perplexity"]
