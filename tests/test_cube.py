""".cube files, as editors save them."""

import numpy as np
import pytest
from library import Refused, context
from pictures import from_array

pytestmark = pytest.mark.plain

COLOR = (0.25, 0.5, 1)
# Red, green and blue become green, blue and half of red.
ROWS = "".join(f"{g} {b} {r / 2}\n" for b in (0, 1) for g in (0, 1) for r in (0, 1))
CUBE = "LUT_3D_SIZE 2\n" + ROWS
CURVES = "0 1 0\n0.25 0.5 0.1\n1 0 0.9\n"


def apply(device, folder, contents):
    path = folder / "my look (2).cube"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return context(device).run(f'lut("{path}")', from_array("rgbf32", [[COLOR]])).array()[0, 0]


@pytest.mark.parametrize(
    "contents",
    [
        CUBE.replace("\n", "\r\n"),
        CUBE.replace("\n", "\r"),
        CUBE.replace(" ", "\t ").replace("\n", " \n\n  "),
        CUBE.rstrip(),
        CUBE.encode("utf-8-sig"),
        CUBE.encode("utf-16"),
        ('#Created by an editor\nTITLE "Été #1"\n\n#LUT size\n' + CUBE + "#END\n").encode("cp1252"),
        CUBE.replace("\n", " # a note\n"),
        CUBE.replace("0.5", "+5.000000E-01").replace("0.0", "-.0"),
        "DOMAIN_MIN 0.0 0.0 0.0\nDOMAIN_MAX 1.0 1.0 1.0\n" + CUBE.lower(),
    ],
    ids=range(10),
)
def test_forms_of_one_table(tmp_path, contents):
    assert apply("cpu", tmp_path, contents) == pytest.approx([0.5, 1, 0.125])


@pytest.mark.parametrize(
    ("contents", "wanted"),
    [
        ("DOMAIN_MIN -0.25 0 0\nDOMAIN_MAX 0.75 2 0.5\n" + CUBE, (0.25, 1, 0.25)),
        ("LUT_3D_INPUT_RANGE 0 2\n" + CUBE, (0.25, 0.5, 0.0625)),
        ("LUT_1D_SIZE 3\n" + CURVES, (0.125, 0.5, 0.9)),
        ("LUT_1D_SIZE 3\nLUT_1D_INPUT_RANGE 0 2\nLUT_3D_SIZE 2\n" + CURVES + ROWS, (0.75, 0.1, 0.03125)),
    ],
    ids=["domain", "range", "curves", "shaper"],
)
def test_domains_and_curves(device, tmp_path, contents, wanted):
    assert apply(device, tmp_path, contents) == pytest.approx(wanted, abs=1e-6)


def test_a_large_table(device, tmp_path):
    rows = np.indices((65, 65, 65)).reshape(3, -1).T / 64
    text = "LUT_3D_SIZE 65\n" + "".join(f"{b} {g} {r}\n" for b, g, r in rows.tolist())
    assert apply(device, tmp_path, text) == pytest.approx(COLOR[::-1])


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("", "no LUT_1D_SIZE or LUT_3D_SIZE"),
        (CUBE[:-8], "has 7 rows of colours, but its size calls for 8"),
        (CUBE + "0 0 0\n", "has 9 rows"),
        (CUBE[:-4], ":9: expected 3 numbers"),
        (CUBE.replace("0.5", "0,5"), ":3: '0,5' is not a number: use a decimal point"),
        (CUBE.replace("0.5", "nan"), ":3: 'nan' is not a number"),
        ("LUT_3D_SIZE 100000\n", ":1: the size must be"),
        ("DOMAIN_MAX 1 0 1\n" + CUBE, "minimum is not below"),
        ("LUT_IN_VIDEO_RANGE\n" + CUBE, "LUT_IN_VIDEO_RANGE is not supported"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
    ],
    ids=range(10),
)
def test_a_damaged_file_is_refused(tmp_path, contents, words):
    with pytest.raises(Refused, match=words):
        apply("cpu", tmp_path, contents)
