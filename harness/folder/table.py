"""`labels.csv`, as people and spreadsheets really save it."""

import csv
import io
import itertools
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from csi import InputError
from harness.files import from_cell, is_number, read_text

NAME = "labels.csv"
LIMIT_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_NUMBERS = ("order", "start_s", "end_s")
_NEVER_BLANK = ("path", "label", "user", "order")


@dataclass(frozen=True)
class Row:
    """One recording's cells by column, and where they were typed, for messages."""

    cells: dict[str, str]
    place: str


def find_table(folder: Path) -> Path | None:
    """The folder's `labels.csv`, in any letter case."""
    return min((path for path in folder.iterdir() if path.name.lower() == NAME), default=None)


def read_table(path: Path) -> list[Row]:
    """The rows under the header. Every cell stays text; columns left blank are dropped."""
    lines = io.StringIO(read_text(path, LIMIT_BYTES)).readlines()
    above, separator, columns = _find_header(path, lines)
    reader = csv.reader(lines[above + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], above + 2
    try:
        for typed in reader:
            place, line = f"{path}: line {line}", above + 2 + reader.line_num
            cells = [
                from_cell(unicodedata.normalize("NFC", cell.strip(" \0").strip())) for cell in typed
            ]
            if not any(cells) or list(map(_column_name, cells)) == columns:
                continue
            if any(cells[len(columns) :]):
                raise InputError(
                    f"{place}: {len(cells)} cells under {len(columns)} headings; put quotes "
                    f"round a cell that holds {separator!r}"
                )
            by_column = itertools.zip_longest(columns, cells, fillvalue="")
            rows.append(Row({column: cell for column, cell in by_column if column}, place))
    except csv.Error as error:
        raise InputError(f"{path}: line {line}: {error}; is a quote left open?") from error
    used = {"path", "label"} | {name for row in rows for name, cell in row.cells.items() if cell}
    return [_checked(row, used) for row in rows]


def _column_name(heading: str) -> str:
    return "_".join(heading.lower().split())


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for above, line in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            columns = [_column_name(from_cell(cell)) for cell in cells]
            if "path" in columns and "label" in columns:
                if twice := [name for name in columns if name and columns.count(name) > 1]:
                    raise InputError(f"{path}: line {above + 1}: two columns are called {twice[0]}")
                return above, separator, columns
    first = next((line.strip() for line in lines if line.strip()), None)
    found = "the file is empty" if first is None else f"it begins {first[:60]!r}"
    raise InputError(f"{path}: no header row with the columns path and label; {found}")


def _checked(row: Row, used: set[str]) -> Row:
    cells = {column: cell for column, cell in row.cells.items() if column in used}
    for column in _NEVER_BLANK:
        if cells.get(column) == "":
            raise InputError(f"{row.place}: the {column} is blank")
        if "\n" in cells.get(column, "") and column != "label":
            raise InputError(f"{row.place}: the {column} runs over lines; is a quote left open?")
    for column in _NUMBERS:
        if typed := cells.get(column):
            cells[column] = typed.replace(",", ".")
            if not is_number(cells[column]):
                raise InputError(f"{row.place}: {column} is {typed!r}, which is not a plain number")
            if column == "order" and re.fullmatch(r"\d+,\d{3}", typed):
                raise InputError(f"{row.place}: order is {typed!r}; write it with no separator")
    if "role" in cells:
        cells["role"] = cells["role"].lower()
        if cells["role"] not in ("train", "calibrate", "test", ""):
            raise InputError(
                f"{row.place}: role is {row.cells['role']!r}, not train, calibrate or test"
            )
    return Row({**cells, "path": cells["path"].replace("\\", "/")}, row.place)
