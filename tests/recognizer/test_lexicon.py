import numpy as np
import pytest

from csi import InputError
from recognizer.writing.lexicon import STROKE_PINYIN, STROKE_TYPES, lexicon, writable


def test_counts():
    words = lexicon()
    assert (len(words), len(words.types), words.suspect.sum()) == (9574, 112617, 199)
    assert len(STROKE_TYPES) == len(STROKE_PINYIN) == len(set(words.types)) == 32
    assert words["德"].suspect and not words["永"].suspect


def test_x_runs_right_and_y_up():
    top, middle, bottom = lexicon()["三"].strokes
    assert top[0, 1] > middle[0, 1] > bottom[0, 1]
    assert bottom[0, 0] < 0.2 < 0.8 < bottom[-1, 0]


@pytest.mark.parametrize(("name", "degrees"), [("横", 5), ("竖", -90), ("撇", -125), ("捺", -35)])
def test_types_are_joined_to_the_right_lines(name, degrees):
    words = lexicon()
    chords = words.points[words.first_point[1:] - 1] - words.points[words.first_point[:-1]]
    x, y = chords[words.types == STROKE_TYPES.index(name)].T
    assert np.mean(abs(np.degrees(np.arctan2(y, x)) - degrees) < 40) > 0.95


def test_examples_are_centred():
    for kind in range(32):
        line = lexicon().example(kind)
        assert (line.min(0) + line.max(0)) / 2 == pytest.approx([0.5, 0.5])


def test_writable_skips_what_nobody_brushes():
    assert writable("\ufeff「永和」，\r\n九\u3000年！～") == "永和九年"


def test_writable_names_each_missing_character_once():
    with pytest.raises(
        InputError, match=r"^a.txt: the lexicon lacks 齔 \(U\+9F54\), x \(U\+0078\)$"
    ):
        writable("永齔x齔", "a.txt")
