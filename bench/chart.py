#!/usr/bin/env python3
"""usage: chart.py TITLE=FILE... > CHART.svg

Draws, for each file that wide.py saved, how many times as fast as the best peer each filter's cells are.
"""

from __future__ import annotations

import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

from figures import load

NAMES, PANEL, GAP, ROW, TOP = 80, 330, 50, 20, 34
LEAST, MOST = 0.25, 64
TICKS = (0.25, 1, 4, 16, 64)


def speedups(path: Path) -> dict[str, list[float]]:
    by_filter = defaultdict(list)
    for cell in load(path):
        if cell.speedup:
            by_filter[cell.chain.split("(")[0]].append(cell.speedup)
    return by_filter


def across(speedup: float) -> int:
    return round(PANEL * math.log(min(max(speedup, LEAST), MOST) / LEAST, MOST / LEAST))


def panel(title: str, names: list[str], cells: dict[str, list[float]]) -> Iterator[str]:
    bottom = TOP + ROW * len(names)
    yield f'<text x="{PANEL // 2}" y="20" text-anchor="middle" font-weight="bold">{escape(title)}</text>'
    for tick in TICKS:
        yield f'<path d="M{across(tick)} {TOP}V{bottom}" stroke="{"#000" if tick == 1 else "#ddd"}"/>'
        yield f'<text x="{across(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:g}x</text>'
    for row, name in enumerate(names):
        y = TOP + ROW * row + ROW // 2
        for color, behind in (("#4c78a8", False), ("#d1495b", True)):
            places = sorted({across(speedup) for speedup in cells[name] if (speedup < 1) == behind})
            yield f'<path d="{"".join(f"M{x} {y - 4}v8" for x in places)}" stroke="{color}"/>'
        if cells[name]:
            yield f'<circle cx="{across(statistics.median(cells[name]))}" cy="{y}" r="4" fill="#000"/>'


def chart(panels: dict[str, dict[str, list[float]]]) -> Iterator[str]:
    names = sorted({name for cells in panels.values() for name in cells})
    width, height = NAMES + (PANEL + GAP) * len(panels), TOP + ROW * len(names) + 28
    font = 'font-family="sans-serif" font-size="12"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {font}>'
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    for row, name in enumerate(names):
        yield f'<text x="{NAMES - 10}" y="{TOP + ROW * row + 14}" text-anchor="end">{escape(name)}</text>'
    for index, (title, cells) in enumerate(panels.items()):
        yield f'<g transform="translate({NAMES + (PANEL + GAP) * index})">'
        yield from panel(title, names, cells)
        yield "</g>"
    yield "</svg>"


if __name__ == "__main__":
    pairs = (argument.rsplit("=", 1) for argument in sys.argv[1:])
    print(*chart({title: speedups(Path(name)) for title, name in pairs}), sep="\n")
