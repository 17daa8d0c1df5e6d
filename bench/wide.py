#!/usr/bin/env python3
"""Times every filter at several depths, layouts, sizes and radii, and lists the cells by their gap.

The cells come from the filters' declarations, so a new filter is timed with no edit here. "Speed" is the best
peer's time over ours; "floor" is our time over that of a copy of the same bytes. The whole run is long on a
CPU; --only, --formats and --sizes narrow it, and Ctrl-C ends it with the results so far.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cases import Case, Options
from figures import HEADING, rankings
from ours import Option
from session import Session, parser

FORMATS = "gray,rgb24,rgba,nv12,yuv420p10,rgb48,rgbaf32,rgbpf32"
SIZES = "64x64,641x479,1920x1080,1921x1080,7680x4320"
RADII = "1,2,7,20"
TEXT, IMAGE = 4, 6  # kinds of option
MOST_TAPS = 1 << 33  # pixels times the area of the window; a cell above this would take seconds on a CPU


def write_cube(path: Path, size: int = 33) -> str:
    steps = [i / (size - 1) for i in range(size)]
    lines = (f"{r * r:.5f} {g:.5f} {(b + r) / 2:.5f}" for b, g, r in itertools.product(steps, repeat=3))
    path.write_text(f"LUT_3D_SIZE {size}\n" + "\n".join(lines) + "\n")
    return f'"{path}"'


def choices(
    options: dict[str, Option], format: str, size: tuple[int, int], radii: str, cube: str
) -> Iterator[list[Options]]:
    """For each option that decides the cost or has no default, the settings to try."""
    width, height = size
    by_name: dict[str, list[Any]] = {
        "radius": [int(radius) for radius in radii.split(",")],
        "kernel": [tuple(range(9)), tuple(range(49))],
        "degrees": [10, 90],
        "gamma": [1.5],
        "name": ["rgb24" if format.startswith(("nv", "yuv")) else "yuv420p"],
        "matrix": [(0.9, 0.1, 3, -0.1, 0.95, 5, 1e-5, 0, 1)],
    }
    by_kind: dict[int, list[Any]] = {TEXT: [cube], IMAGE: ["in0"]}
    if "sigma" in options and options["sigma"].compiled:
        yield [{"sigma": sigma} for sigma in (0.66, 2, 7, 20)]
    if "fit" in options:
        scales = ((0.5, "area"), (0.3, "lanczos"), (0.7, "bilinear"), (1.5, "bicubic"))
        yield [{"width": int(width * k), "height": int(height * k), "method": method} for k, method in scales]
    elif "border" in options and "x" in options:
        yield [{"x": 16, "y": 16}]
    elif "x" in options and "width" in options:
        yield [{"x": x, "y": 2, "width": width // 4 * 2, "height": height // 4 * 2} for x in (16, 3)]
    for name, option in options.items():
        if name in ("radius", "name", "gamma") or math.isinf(option.value):
            values = by_name.get(name) or by_kind.get(option.kind, [0.5])
            yield [{name: value} for value in values if name != "radius" or value <= option.max]


def cells(
    filters: dict[str, dict[str, Option]], formats: str, sizes: str, radii: str, cube: str
) -> Iterator[Case]:
    for text, format, filter in itertools.product(sizes.split(","), formats.split(","), filters):
        width, height = map(int, text.split("x"))
        for settings in itertools.product(*choices(filters[filter], format, (width, height), radii, cube)):
            options = {name: value for setting in settings for name, value in setting.items()}
            case = Case(format, (width, height), filter, options)
            if width * height * (2 * options.get("radius", 0) + 1) ** 2 <= MOST_TAPS:
                yield case


def main() -> None:
    options = parser(__doc__, seconds=0.03)
    options.add_argument("--formats", default=FORMATS, help="default: " + FORMATS)
    options.add_argument("--sizes", default=SIZES, help="default: " + SIZES)
    options.add_argument("--radii", default=RADII, help="default: " + RADII)
    options.add_argument("--worst", type=int, default=30, help="how many cells each ranking lists")
    options.set_defaults(peers="OpenCV|NPP")
    chosen = options.parse_args()
    session = Session(chosen)
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(KeyboardInterrupt):
        cube = write_cube(Path(folder) / "a.cube")
        cases = list(cells(session.us.filters(), chosen.formats, chosen.sizes, chosen.radii, cube))
        session.prepare(cases)
        for case in cases:
            if cell := session.measure(case):
                print(cell.line(), flush=True)
    print(*rankings(session.results, chosen.worst), sep="\n")
    session.finish()


if __name__ == "__main__":
    main()
