"""Rebuild scenarios/lanting.txt from the npm package chinese-poetry. It needs opencc.

npm pack chinese-poetry@2.0.1
python scripts/build_lanting.py chinese-poetry-2.0.1.tgz > scenarios/lanting.txt
"""

import json
import re
import sys
import tarfile

from opencc import OpenCC

with tarfile.open(sys.argv[1]) as archive:
    book = json.load(archive.extractfile("package/dist/mengxue/guwenguanzhi.json"))
essays = (essay for volume in book["content"] for essay in volume["content"])
preface = next(essay for essay in essays if essay["chapter"] == "蘭亭集序")
for paragraph in preface["paragraphs"]:
    print(OpenCC("t2s").convert(re.sub(r"\(.*?\)", "", paragraph)))  # Brackets hold editors' notes.
