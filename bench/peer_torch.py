"""The same jobs in PyTorch, under torch.compile. Chroma is repeated, and nothing is premultiplied."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as functional
from cases import Case
from gpu import device_median, upload_ring

Job = Callable[..., Any]


def to_rgb(luma: Any, chroma: Any) -> list[Any]:
    """Three planes of floats up to 255, from limited-range BT.709."""
    y = (luma[..., 0].float() - 16) * 1.1644
    u, v = (chroma.float() - 128).repeat_interleave(2, 0).repeat_interleave(2, 1).unbind(-1)
    return [y + 1.7927 * v, y - 0.2132 * u - 0.5329 * v, y + 2.1124 * u]


def to_bytes(values: Any) -> Any:
    return (values + 0.5).clamp(0, 255).to(torch.uint8)


def luma_of(r: Any, g: Any, b: Any) -> Any:
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


def along(values: Any, axis: int, weights: list[float]) -> Any:
    """A sum of shifted views, which the compiler fuses where it would not fuse a convolution."""
    size, radius = values.shape[axis], len(weights) // 2
    padded = values.index_select(axis, torch.arange(-radius, size + radius, device="cuda").clamp(0, size - 1))
    return sum(weight * padded.narrow(axis, k, size) for k, weight in enumerate(weights) if weight)


def bell(sigma: float) -> list[float]:
    radius = math.ceil(3 * sigma)
    weights = [math.exp(-0.5 * (d / sigma) ** 2) for d in range(-radius, radius + 1)]
    return [weight / sum(weights) for weight in weights]


def grade(luma: Any, chroma: Any) -> Any:
    rgb = to_rgb(luma, chroma)
    gray = luma_of(*rgb)
    r, g, b = (255 - (gray + 1.2 * (plane - gray)) for plane in rgb)
    y = luma_of(r, g, b)
    full = torch.stack([(b - y) / 2.1124, (r - y) / 1.7927], -1)
    quads = full.view(y.shape[0] // 2, 2, y.shape[1] // 2, 2, 2)
    return to_bytes(y / 1.1644 + 16), to_bytes(quads.mean((1, 3)) + 128)


def job_for(case: Case) -> Job | None:
    weights = bell(case.options.get("sigma", 0.66))

    def blur(values: Any) -> Any:
        return along(along(values, 1, weights), 0, weights)

    def edges(rgb: Any) -> Any:
        smooth = blur(luma_of(*rgb.float().unbind(-1)))
        across, down = (along(along(smooth, axis, [-1, 0, 1]), 1 - axis, [1, 2, 1]) for axis in (1, 0))
        return (across * across + down * down <= 40 * 40).to(torch.uint8) * 255

    def tensor(luma: Any, chroma: Any) -> Any:
        small = functional.avg_pool2d(torch.stack(to_rgb(luma, chroma)), case.size[0] // case.new_size[0])
        return (small / 255 - 0.45) / 0.225

    jobs: dict[str, Job] = {
        "format": lambda luma, chroma: to_bytes(torch.stack(to_rgb(luma, chroma), -1)),
        "grade": grade,
        "edges": edges,
        "tensor": tensor,
        "gaussian": lambda image: to_bytes(blur(image.float())),
    }
    return crops_job(case) if case.job == "crops" else jobs.get(case.job)


def crops_job(case: Case) -> Job:
    """One grid_sample, with the crops' grids stacked."""
    x, y, width, height = torch.tensor(case.boxes(), device="cuda").float().T[..., None, None]
    across, down = ((torch.arange(side, device="cuda") + 0.5) / side for side in case.new_size)

    def crops(luma: Any, chroma: Any) -> Any:
        places = (x + width * across) / case.size[0], (y + height * down[:, None]) / case.size[1]
        grid = torch.stack(torch.broadcast_tensors(*places), -1) * 2 - 1
        rgb = torch.stack(to_rgb(luma, chroma)).expand(len(grid), -1, -1, -1)
        return (functional.grid_sample(rgb, grid, align_corners=False) / 255 - 0.45) / 0.225

    return crops


def measure(case: Case, seconds: float) -> float | None:
    job = job_for(case)
    if job is None:
        return None
    compiled = torch.compile(job, dynamic=False)
    ring = upload_ring(case)
    results: list[Any] = [None] * len(ring)  # held, so that the outputs make a ring too

    def run(frame: int) -> None:
        results[frame] = compiled(*ring[frame])

    return device_median(run, len(ring), seconds)
