import numpy as np
import pytest

from hebbjax import InputError, Recording
from hebbjax.data.stored import open_recordings
from hebbjax.data.tables.labels import read_labels

GAMES = open_recordings([Recording.from_frames(np.ones((2, 1, 2)), name=n) for n in ("007", "b")])
CLEAN = "recording,frame,side,level\nb,2,red,\n007,10,blue,1.5\nb,1,red,3\n007,0,,2\n"


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, "utf-8")
    return {name: x.tolist() for name, x in read_labels(tmp_path / "labels.csv", GAMES).items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",7,7,\n").replace("level,7,7", "level,code_0,"),
        CLEAN.replace("side", " SIDE ").replace("2,red", "2,Red"),
        "\ufeffMy labels\n\n" + CLEAN.replace("\n", "\r\n,,,\r\n"),
    ],
)
def test_rows_find_their_frames_however_the_file_was_saved(tmp_path, text):
    assert read(tmp_path, text) == {
        "side": [None, "blue", "red", "red"],
        "level": [2, 1.5, 3, None],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "b,3,red,1\n", "b has 2 frames but 3 rows"),
        (CLEAN.replace("1.5", "about 1"), "level holds numbers, but also 'about 1'"),
        (CLEAN.replace("b,2", "b,1"), "frame must be a different number"),
        ("side\nred\nred\nred\nred\n", "need a `recording` column"),
        ("recording,frame\nb,1\nb,2\n007,1\n007,2\n", "no column of labels"),
    ],
)
def test_labels_that_could_be_mismatched_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
