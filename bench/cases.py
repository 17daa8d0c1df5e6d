"""What is timed: a case, the pictures that peers are given for it, and the cases that have targets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
Array = NDArray[Any]
Options = dict[str, Any]

HD = (1920, 1080)
UHD = (3840, 2160)

# The sample type, white, and each plane's subsampling and channels.
FORMATS: dict[str, tuple[str, int, tuple[tuple[int, int], ...]]] = {
    "gray": ("uint8", 255, ((1, 1),)),
    "gray10": ("uint16", 1023, ((1, 1),)),
    "grayf32": ("float32", 1, ((1, 1),)),
    "rgb24": ("uint8", 255, ((1, 3),)),
    "rgba": ("uint8", 255, ((1, 4),)),
    "rgb0": ("uint8", 255, ((1, 4),)),
    "rgb48": ("uint16", 65535, ((1, 3),)),
    "rgbaf32": ("float32", 1, ((1, 4),)),
    "rgbpf32": ("float32", 1, ((1, 1),) * 3),
    "nv12": ("uint8", 255, ((1, 1), (2, 2))),
    "yuv420p": ("uint8", 255, ((1, 1), (2, 1), (2, 1))),
    "yuv420p10": ("uint16", 1023, ((1, 1), (2, 1), (2, 1))),
    "yuv444p": ("uint8", 255, ((1, 1),) * 3),
}


def plane_shapes(format: str, size: tuple[int, int]) -> list[tuple[int, int, int]]:
    """Rows, columns and channels."""
    return [(-(-size[1] // sub), -(-size[0] // sub), channels) for sub, channels in FORMATS[format][2]]


def frame_bytes(format: str, size: tuple[int, int]) -> int:
    return sum(h * w * c for h, w, c in plane_shapes(format, size)) * np.dtype(FORMATS[format][0]).itemsize


@cache
def patch_of(format: str, plane: int) -> Array:
    type, white, planes = FORMATS[format]
    y, x = np.ogrid[:256, :256]
    waves = 0.5 + 0.3 * np.sin(x * np.pi / 64) * np.cos(y * np.pi / 32)
    noise = np.random.default_rng(plane + 1).normal(0, 0.05, (256, 256, planes[plane][1]))
    patch: Array = ((waves[..., None] + noise).clip(0, 1) * white).astype(type)
    return patch


@dataclass
class Case:
    """One job. Peers know it by `job` and `options`; we run `chain`, by default the filter of that name."""

    format: str
    size: tuple[int, int]
    job: str
    options: Options = field(default_factory=dict)
    chain: str = ""

    def __post_init__(self) -> None:
        arguments = ", ".join(f"{name}={value}" for name, value in self.options.items())
        self.chain = self.chain or self.job + (f"({arguments})" if arguments else "")

    @property
    def input(self) -> str:
        return f"{self.format}:{self.size[0]}x{self.size[1]}"

    @property
    def white(self) -> int:
        return FORMATS[self.format][1]

    @property
    def bytes(self) -> int:
        return frame_bytes(self.format, self.size)

    @property
    def new_size(self) -> tuple[int, int]:
        return self.options.get("width", self.size[0]), self.options.get("height", self.size[1])

    def picture(self) -> list[Array]:
        """Planes of waves under noise."""
        return [
            np.ascontiguousarray(
                np.tile(patch_of(self.format, index), (rows // 256 + 1, columns // 256 + 1, 1))[
                    :rows, :columns
                ]
            )
            for index, (rows, columns, _) in enumerate(plane_shapes(self.format, self.size))
        ]

    def packed(self) -> Array:
        """The same as bytes, one plane after another."""
        return np.concatenate([plane.view(np.uint8).ravel() for plane in self.picture()])

    def boxes(self) -> list[tuple[int, int, int, int]]:
        """For the job "crops": x, y, width and height, as a detector might find them."""
        random = np.random.default_rng(1)
        sizes = random.integers(32, 200, (self.options["count"], 2)) * 2
        corners = random.integers(0, (np.array(self.size) - sizes) // 2) * 2
        return [(x, y, w, h) for x, y, w, h in np.hstack([corners, sizes]).tolist()]


# Microseconds a frame, or None if the peer cannot do the job. The number is how many seconds to run for.
Peer = Callable[[Case, float], float | None]

NLMEANS = Case("gray", HD, "nlmeans", {"h": 15})
TO_RGB = Case("nv12", UHD, "format", {"name": "rgb24"})
GRADE = Case("nv12", UHD, "grade", chain="adjust(saturation=1.2) | invert")
EDGES = Case("rgb24", UHD, "edges", chain="format(gray) | gaussian(0.66) | sobel | threshold(40) | invert")
NORMALIZED = " | format(rgbpf32) | normalize(0.45, 0.225)"
TENSOR = Case(
    "nv12", HD, "tensor", {"width": 640, "height": 360}, "resize(640, 360, method=area)" + NORMALIZED
)
CROPS = Case(
    "nv12",
    HD,
    "crops",
    {"count": 64, "width": 224, "height": 224},
    "resize(224, 224, method=bilinear)" + NORMALIZED,
)
GAUSSIAN = Case("rgba", UHD, "gaussian", {"sigma": 2})
MEDIAN = Case("gray", UHD, "median", {"radius": 2})
BILATERAL = Case("rgb24", UHD, "bilateral", {"radius": 3, "sigma_color": 30, "sigma_space": 3})
ENLARGE = Case("rgb24", HD, "resize", {"width": 3840, "height": 2160, "method": "bicubic"})

# Times as fast as OpenCV on the same threads. It has no `denoise`, so that is held against its nlmeans.
CPU_TARGETS: list[tuple[Case, float | None]] = [
    (NLMEANS, 7),
    (Case("rgb24", HD, "nlmeans", {"h": 15}), 6),
    (Case("rgb24", HD, "denoise"), 6),
    (BILATERAL, 2),
    (EDGES, 5),
    (GRADE, 2.7),
    (TENSOR, 2),
    (MEDIAN, 2),
    (GAUSSIAN, 1.2),
    (ENLARGE, 1),
    (TO_RGB, 0.85),
    (CROPS, None),
]

# Microseconds on an H100.
GPU_TARGETS: list[tuple[Case, float | None]] = [
    (NLMEANS, 250),
    (Case("gray", HD, "nlmeans", {"h": 15, "search": 21}), 480),
    (Case("yuv444p", HD, "nlmeans", {"h": 15}), 600),
    (Case("gray", HD, "nlmeans", {"h": 15, "patch": 9, "search": 5, "frames": 1}), 170),
    (Case("rgb0", HD, "knn"), 50),
    (Case("yuv420p", HD, "denoise"), 400),
    (TO_RGB, 20),
    (GRADE, 24),
    (EDGES, 35),
    (TENSOR, 8),
    (GAUSSIAN, 70),
    (Case("rgba", UHD, "box", {"radius": 7}), 70),
    (Case("gray", UHD, "median", {"radius": 1}), 15),
    (MEDIAN, 60),
    (Case("gray", UHD, "dilate", {"radius": 3}), 20),
    (BILATERAL, 220),
    (Case("rgb24", UHD, "resize", {"width": 1920, "height": 1080, "method": "lanczos"}), 40),
    (ENLARGE, 30),
    (Case("rgba", UHD, "rotate", {"degrees": 10}), 30),
    (Case("gray", UHD, "histogram"), 6.5),
    (CROPS, 40),
]
