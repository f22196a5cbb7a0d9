"""A scenario's trials as a torch `Dataset`, for training one's own networks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from csi import Frames, InputError
from harness.running import AnyScenario, open_data


class TrialDataset(Dataset[dict[str, Any]]):
    """Trials from any source, each simulated or read when it is asked for.

    An item holds the tensors `csi` (absolute CSI), `present`, `time_s` and `label` (an index into
    `classes`), the trial's `name`, `fields` and `annotations`, and `problem`, which is None unless
    the recording could not be used. Give a `DataLoader` the argument `collate_fn=collate`.

    Args:
        transform: makes the item's `features` from its frames, with time as the first axis.
        folder: where a live source keeps its recordings, which are all made first.
    """

    def __init__(
        self,
        scenario: AnyScenario,
        transform: Callable[[Frames], np.ndarray] | None = None,
        folder: Path | str = "recordings",
    ) -> None:
        data = open_data(scenario)
        self.plan, self.transform = list(data.plan), transform
        self.source = data.source.settled(self.plan, Path(folder))
        self.classes = sorted({prompt.fields["label"] for prompt in self.plan})
        self._index = {label: index for index, label in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(self.plan)

    def __getitem__(self, index: int) -> dict[str, Any]:
        (trial,) = self.source.trials([self.plan[index]])
        frames = trial.frames
        item = {
            "csi": torch.tensor(frames.absolute()),
            "present": torch.tensor(frames.present),
            "time_s": torch.tensor(frames.time_s),
            "label": torch.tensor(self._index[trial.label]),
            "name": trial.name,
            "fields": dict(trial.fields),
            "annotations": {
                name: torch.tensor(value) if isinstance(value, np.ndarray) else value
                for name, value in trial.annotations.items()
            },
            "problem": trial.problem,
        }
        if self.transform and not trial.problem:
            try:
                item["features"] = torch.tensor(self.transform(frames))
            except InputError as error:
                item["problem"] = str(error)
        return item


def collate(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A batch. Tensors are padded with zeros, and other values become lists.

    `mask` (trial, frame) is true for real frames. `features` and each array among the annotations
    get a mask of their own, as NAME_mask. It is all false for a trial that lacks them.
    """
    batch = _gather(items)
    del batch["present_mask"], batch["time_s_mask"]
    batch["mask"] = batch.pop("csi_mask")
    batch["annotations"] = _gather(batch["annotations"])
    return batch


def _gather(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    batch: dict[str, Any] = {}
    for name in dict.fromkeys(name for item in items for name in item):
        values = batch[name] = [item.get(name) for item in items]
        tensors = {at: value for at, value in enumerate(values) if isinstance(value, torch.Tensor)}
        if not tensors:
            continue
        shape = tuple(map(max, zip(*(tensor.shape for tensor in tensors.values()), strict=True)))
        batch[name] = next(iter(tensors.values())).new_zeros((len(items), *shape))
        for at, tensor in tensors.items():
            batch[name][at, *map(slice, tensor.shape)] = tensor
        if shape:
            lengths = [len(tensors.get(at, ())) for at in range(len(items))]
            batch[f"{name}_mask"] = torch.arange(shape[0]) < torch.tensor(lengths)[:, None]
    return batch
