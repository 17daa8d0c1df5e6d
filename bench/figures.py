#!/usr/bin/env python3
"""usage: figures.py FILE...

Ranks the cells that wide.py saved: by their gap to the best peer, to a copy, and to their neighbours.
"""

from __future__ import annotations

import json
import re
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADING = f"{'Input':20} {'Chain':48} {'Ours':>11} {'Floor':>8} {'Speed':>8}  Peers"
CLIFF = 1.5
SHALLOWER = {"rgb48": "rgb24", "yuv420p10": "nv12", "rgbaf32": "rgba", "rgbpf32": "rgb24"}


@dataclass
class Figures:
    """Times are microseconds a frame."""

    input: str
    chain: str
    bytes: int
    ours: float
    copy: float
    peers: dict[str, float]

    @property
    def speedup(self) -> float | None:
        """Over the best peer."""
        return min(self.peers.values()) / self.ours if self.peers else None

    @property
    def radius(self) -> int:
        found = re.search(r"radius=(\d+)", self.chain)
        return int(found[1]) if found else 0

    @property
    def cost(self) -> float:
        """For each byte and tap."""
        return self.ours / self.bytes / (2 * self.radius + 1) ** 2

    def peers_text(self) -> str:
        return ", ".join(f"{name} {us:,.1f}" for name, us in sorted(self.peers.items(), key=lambda p: p[1]))

    def line(self) -> str:
        speed = f"{self.speedup:.2f}x" if self.speedup else ""
        times = f"{self.ours:11,.1f} {self.ours / self.copy:8.1f} {speed:>8}"
        return f"{self.input:20} {self.chain[:48]:48} {times}  {self.peers_text()}"


def load(path: Path) -> list[Figures]:
    return [Figures(**cell) for cell in json.loads(path.read_text())["cases"]]


def summary(cells: list[Figures]) -> str:
    speedups = [cell.speedup for cell in cells if cell.speedup]
    if not speedups:
        return "No case has a peer."
    behind = f"{sum(s < 1 for s in speedups)} are slower, and {sum(s < 0.8 for s in speedups)} under 0.8x"
    mean = statistics.geometric_mean(speedups)
    return f"Geometric mean over the best peer: {mean:.2f}x, in {len(speedups)} cases; {behind}."


def neighbours(cell: Figures, radii: list[int]) -> Iterator[tuple[str, tuple[str, str]]]:
    """What makes the cell harder than each of its neighbours, and their input and chain."""
    format, width, height = re.split(r"[:x](?=\d)", cell.input)
    if int(width) % 2:
        yield "odd width", (f"{format}:{int(width) - 1}x{height}", cell.chain)
    if cell.chain.startswith("crop(x=3,"):
        yield "unaligned", (cell.input, cell.chain.replace("x=3,", "x=16,"))
    if cell.radius > radii[0]:
        less = radii[radii.index(cell.radius) - 1]
        yield f"radius {less}", (cell.input, cell.chain.replace(f"radius={cell.radius}", f"radius={less}"))
    if format in SHALLOWER:
        yield SHALLOWER[format], (f"{SHALLOWER[format]}:{width}x{height}", cell.chain)


def steps(cells: list[Figures]) -> list[tuple[float, str, Figures]]:
    """Each cell's cost over each neighbour's, the steepest first."""
    known = {(cell.input, cell.chain): cell for cell in cells}
    radii = sorted({cell.radius for cell in cells if cell.radius}) or [0]
    found = [
        (cell.cost / known[key].cost, why, cell)
        for cell in cells
        for why, key in neighbours(cell, radii)
        if key in known
    ]
    return sorted(found, key=lambda step: -step[0])


def rankings(cells: list[Figures], count: int) -> Iterator[str]:
    slowest = sorted((cell for cell in cells if cell.speedup), key=lambda cell: cell.speedup or 0)
    dearest = sorted(cells, key=lambda cell: cell.copy / cell.ours)
    for title, ranked in (("the best peer", slowest), ("the copy floor", dearest)):
        yield from (f"\nFurthest behind {title}", HEADING, *map(Figures.line, ranked[:count]))
    pairs = steps(cells)
    cliffs = [step for step in pairs if step[0] > CLIFF]
    yield f"\nCliffs: {len(cliffs)} of {len(pairs)} steps to a neighbour cost over {CLIFF}x a byte and tap"
    for ratio, why, cell in cliffs[:count]:
        yield f"{cell.input:20} {cell.chain[:48]:48} {cell.ours:11,.1f} {ratio:7.2f}x  {why}"


if __name__ == "__main__":
    saved = [cell for name in sys.argv[1:] for cell in load(Path(name))]
    print(*rankings(saved, 30), f"\n{summary(saved)}", sep="\n")
