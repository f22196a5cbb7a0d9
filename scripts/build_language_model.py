"""Rebuild the bundled language model from classical prose and verse in an npm package.

    pip install opencc==1.4.2
    npm pack chinese-poetry@2.0.1
    python scripts/build_language_model.py chinese-poetry-2.0.1.tgz --without TEXT...

Name every text that tests are run on: the Lanting preface and the Duobao Pagoda Stele.
"""

import argparse
import json
import re
import tarfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from opencc import OpenCC

from csi import rng
from recognizer.writing.language import Recipe, train
from recognizer.writing.language.model import BUNDLED

ESSAYS = "mengxue/guwenguanzhi.json"
REPEATS = {  # Prose is scarce in the package, and is most of what calligraphers copy.
    ESSAYS: 3,
    "lunyu/*.json": 2,
    "sishuwujing/*.json": 2,
    "mengxue/youxueqionglin.json": 2,
    "mengxue/qianziwen.json": 2,
    "chuci/*.json": 1,
    "shijing/*.json": 1,
    "quantangshi/authors.tang.json": 2,
    "quantangshi/authors.song.json": 1,
    "quantangshi/poet.tang.*.json": 1,
}
HELD_OUT_EVERY = 20  # essays
SHARED_RUN = 6  # A piece that shares this many characters in a row with a test text is dropped.
ASIDE = re.compile(r"（[^（）]*）|\([^()]*\)")
NOT_WRITTEN = re.compile(r"[^\w□]|[\x00-\x7f]")


def pieces(node: object) -> Iterator[str]:
    """The body of each essay, chapter, poem or biography, without titles and notes."""
    if isinstance(node, dict):
        yield from pieces(node.get("paragraphs") or node.get("content") or [node.get("desc") or ""])
    elif isinstance(node, list) and all(isinstance(item, str) for item in node):
        yield "".join(node)
    elif isinstance(node, list):
        for item in node:
            yield from pieces(item)


def runs(text: str) -> set[str]:
    return {text[i : i + SHARED_RUN] for i in range(len(text) - SHARED_RUN + 1)}


def gather(package: Path, test_texts: list[str]) -> tuple[list[str], list[str]]:
    """Pieces to train on, in simplified characters, and essays held out."""
    simplify = OpenCC("t2s").convert
    banned = set().union(*(runs(NOT_WRITTEN.sub("", simplify(text))) for text in test_texts))
    kept, held = [], []
    with tarfile.open(package) as archive:
        for member in archive:
            name = member.name.removeprefix("package/dist/")
            repeats = next((n for pattern, n in REPEATS.items() if fnmatch(name, pattern)), 0)
            if not repeats:
                continue
            for number, raw in enumerate(pieces(json.load(archive.extractfile(member)))):
                piece = NOT_WRITTEN.sub("", simplify(ASIDE.sub("", raw)))
                if not banned.isdisjoint(runs(piece)):
                    print(f"dropped from {name}: {piece[:12]}")
                elif name == ESSAYS and number % HELD_OUT_EVERY == 0:
                    held.append(piece)
                else:
                    kept += [piece] * repeats
    return [kept[i] for i in rng(0, "pieces").permutation(len(kept))], held


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("package", type=Path)
    parser.add_argument("--without", type=Path, nargs="+", required=True, metavar="TEXT")
    parser.add_argument("--bfloat16", action="store_true", help="needs AVX-512 BF16 to be fast")
    options = parser.parse_args()
    kept, held = gather(options.package, [path.read_text("utf-8-sig") for path in options.without])
    recipe = Recipe(width=160, epochs=2, dropout=0.1, bfloat16=options.bfloat16)
    model, report = train("\n".join(kept), recipe, held_out="\n".join(held))
    BUNDLED.unlink(missing_ok=True)
    model.save(BUNDLED)
    print(report)


if __name__ == "__main__":
    main()
