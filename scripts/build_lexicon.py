"""Rebuild the shipped lexicon: centre lines from npm, joined to the stroke types in `lexicon/`.

npm pack hanzi-writer-data@2.0.1
python scripts/build_lexicon.py hanzi-writer-data-2.0.1.tgz
"""

import argparse
import csv
import gzip
import json
import tarfile
from datetime import date
from pathlib import Path

import numpy as np

from recognizer.writing.lexicon import DATA, STEPS

LABELS = Path(__file__).with_name("lexicon")
BOX, BASELINE = 1024, 124  # The package's x runs from 0 to 1024, and its y from -124 to 900.


def centre_lines(package: Path) -> dict[str, list[list[list[float]]]]:
    """Each character's strokes, in the package's units."""
    lines = {}
    with tarfile.open(package) as archive:
        for member in archive:
            path = Path(member.name)
            if path.suffix == ".json" and len(path.stem) == 1:
                file = archive.extractfile(member)
                assert file is not None
                lines[path.stem] = json.load(file)["medians"]
    return lines


def quantised(line: list[list[float]]) -> np.ndarray:
    """A centre line in whole steps of the square, with no point repeated."""
    points = np.rint((np.add(line, (0, BASELINE)) / BOX).clip(0, 1) * STEPS).astype(np.uint8)
    return points[np.r_[True, (points[1:] != points[:-1]).any(1)]]


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the shipped lexicon.")
    parser.add_argument("package", type=Path, help="hanzi-writer-data-2.0.1.tgz")
    lines = centre_lines(parser.parse_args().package)
    with gzip.open(LABELS / "stroke_labels.jsonl.gz", "rt", encoding="utf-8") as file:
        labels = [json.loads(line) for line in file]
    with open(LABELS / "stroke_types.tsv", encoding="utf-8") as file:
        kinds = list(csv.DictReader(file, delimiter="\t"))
    pairs = [pair for c in labels for pair in zip(lines[c["char"]], c["types"], strict=True)]
    strokes = [quantised(line) for line, _ in pairs]
    assert min(map(len, strokes)) >= 2
    np.savez_compressed(
        DATA,
        notice=f"Modified on {date.today()} from hanzi-writer-data 2.0.1, under the Arphic Public "
        f"License: outlines dropped, centre lines rounded to 1/{STEPS}, stroke types added.",
        chars=[c["char"] for c in labels],
        suspect=["suspect" in c for c in labels],
        stroke_counts=np.array([len(c["types"]) for c in labels], np.uint8),
        types=np.array([kind for _, kind in pairs], np.uint8),
        point_counts=np.array([len(stroke) for stroke in strokes], np.uint8),
        points=np.concatenate(strokes).T.copy(),
        example_chars=[kind["example_char"] for kind in kinds],
        example_strokes=[int(kind["example_stroke_index"]) for kind in kinds],
    )
    print(f"{DATA}: {len(labels)} characters, {len(strokes)} strokes")


if __name__ == "__main__":
    main()
