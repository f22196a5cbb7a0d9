"""Adding trials to a folder, so that a kill at any moment leaves one that opens."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import csi
from harness.files import csv_bytes, replace_file
from harness.folder.listing import trial_name
from harness.folder.sidecar import Sidecar, sidecar_path
from harness.folder.table import NAME, find_table, read_table

SET_ASIDE = ".replaced"


@dataclass(frozen=True)
class Packed:
    """A trial as the bytes that a folder stores. Workers make these; one process writes them."""

    row: dict[str, str]
    records: bytes
    sidecar: bytes


def pack(trial: csi.Trial, origin: str, notes: Mapping[str, Any] | None = None) -> Packed:
    """Encode a trial. Its name must be a plain file name."""
    if Path(trial.name).name != trial.name or trial.name.startswith("."):
        raise csi.InputError(f"the trial name {trial.name!r} cannot be a file name")
    row = {"path": f"{trial.name}.dat", "label": trial.label, "trial": trial.name, **trial.fields}
    sidecar = Sidecar(trial.frames.setup, origin, notes or {}, trial.annotations)
    return Packed(row, csi.encode(trial.frames), sidecar.to_bytes())


class FolderWriter:
    """Adds trials to a new or existing folder. Whatever is in the way moves to `.replaced/`."""

    def __init__(self, path: Path, origin: str) -> None:
        self.path, self.origin = Path(path), origin
        self.path.mkdir(parents=True, exist_ok=True)
        self._table = find_table(self.path) or self.path / NAME
        rows = [row.cells for row in read_table(self._table)] if self._table.exists() else []
        self._rows = {trial_name(row): row for row in rows}
        self._columns = list(dict.fromkeys(column for row in rows for column in row))
        # Rows are appended only to a table that is just as this class would write it.
        self._is_ours = bool(rows) and self._table.read_bytes() == self._table_bytes()

    @property
    def names(self) -> set[str]:
        """The trials that the folder holds."""
        return set(self._rows)

    def add(
        self, trial: csi.Trial, replace: bool = False, notes: Mapping[str, Any] | None = None
    ) -> None:
        """Store a trial. With `replace`, it takes the place of an earlier take of that name."""
        self.add_packed(pack(trial, self.origin, notes), replace)

    def add_packed(self, packed: Packed, replace: bool = False) -> None:
        """Store a trial that is already encoded."""
        name, recording = packed.row["trial"], self.path / packed.row["path"]
        is_listed = name in self._rows
        if is_listed and not replace:
            raise csi.InputError(f"{recording}: already recorded, and is never overwritten")
        if recording.exists():
            self._set_aside(recording, sidecar_path(recording))
        # The row comes last, so a listed recording is always whole.
        sidecar_path(recording).write_bytes(packed.sidecar)
        with recording.open("xb") as file:
            file.write(packed.records)

        self._rows[name] = packed.row
        new_columns = [column for column in packed.row if column not in self._columns]
        if self._is_ours and not is_listed and not new_columns:
            with self._table.open("ab") as file:
                file.write(csv_bytes(self._columns, [packed.row], header=False))
            return
        self._columns += new_columns
        if self._table.exists() and not self._is_ours:
            (self._new_shelf(self._table) / self._table.name).write_bytes(self._table.read_bytes())
        replace_file(self._table, self._table_bytes())
        self._is_ours = True

    def _table_bytes(self) -> bytes:
        return csv_bytes(self._columns, self._rows.values())

    def _set_aside(self, *paths: Path) -> None:
        shelf = self._new_shelf(paths[0])
        for path in paths:
            if path.exists():
                path.rename(shelf / path.name)

    def _new_shelf(self, path: Path) -> Path:
        shelves = (self.path / SET_ASIDE / str(take) for take in itertools.count(1))
        shelf = next(shelf for shelf in shelves if not (shelf / path.name).exists())
        shelf.mkdir(parents=True, exist_ok=True)
        return shelf
