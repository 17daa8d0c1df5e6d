"""Raw kernels through the command: files of every kind, --set, --save, --check, faults and `inspect`."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, usable_parts

KERNELS = ROOT / "tests" / "kernels"
PICTURE = np.random.default_rng(1).integers(0, 100, (19, 37), dtype=np.uint8)
PIXEL = """
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * width + x;
    if (x >= width || y >= height) return;
"""
BINARY = f"""
__constant__ float offsets[2];
extern "C" __global__ void plain(unsigned char *p, int width, int height, float gain)
{{ {PIXEL} p[i] = p[i] * gain + offsets[1]; }}
namespace ns {{ template <class T> __global__ void mangled(T *p, int width, int height, float gain)
{{ {PIXEL} p[i] *= gain; }}
template __global__ void mangled<unsigned char>(unsigned char *, int, int, float); }}
"""


def need(part):
    if part not in usable_parts():
        pytest.skip(f"no {part} here")


def kernel(name, body):
    return f"__global__ void {name}(unsigned char *p, int width, int height)\n{{{PIXEL}    {body}\n}}\n"


def nvcc(output, *flags, source=BINARY):
    need("nvcc")
    Path("binary.cu").write_text(source)
    program = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    subprocess.run([program, f"-{Path(output).suffix[1:]}", *flags, "binary.cu", "-o", output], check=True)
    return output


def card(pixfuse):
    need("cuda:0")
    detail = next(part["detail"] for part in pixfuse.json("devices") if part["name"] == "cuda:0")
    return int(detail.split("sm_")[1].split(",")[0])


@pytest.fixture
def apply(pixfuse):
    """Runs a chain over PICTURE, and gives the result, or the message if `status` is not 0."""
    Path("in.pgm").write_bytes(b"P5 37 19 255\n" + PICTURE.tobytes())

    def run(device, chain, *options, status=0, **more):
        Path("out.pgm").unlink(missing_ok=True)
        done = pixfuse(
            "run", "in.pgm", "-o", "out.pgm", "--device", device, "-f", chain, *options, status=status, **more
        )
        if status:
            assert not Path("out.pgm").exists()
            return done.stderr
        return np.frombuffer(Path("out.pgm").read_bytes()[-PICTURE.size :], np.uint8).reshape(PICTURE.shape)

    return run


def test_a_file_with_host_code_loads_unchanged(apply, device):
    if device.startswith("cuda"):
        need("nvcc")
    options = ["--load", KERNELS / "host_code.cu", "--set", "gain=2"]
    assert np.array_equal(apply(device, "apply<1>(dst, width, height)", *options), 2 * PICTURE + 1)


def test_constants_reach_every_module_and_files_are_linked_when_they_must_be(apply, device):
    Path("a.cu").write_text("__constant__ int k[2];\n" + kernel("step", "p[i] += k[0];"))
    Path("b.cu").write_text("__constant__ int k[2];\n" + kernel("step", "p[i] += k[1];"))
    Path("c.cu").write_text("extern __constant__ int k[2];\n" + kernel("other", "p[i] += k[1];"))
    Path("k.bin").write_bytes(np.int32([3, 40]).tobytes())
    Path("k.txt").write_text("\ufeff3\r\n40\r\n")
    both = "a::step(img, width, height) | b::step(img, width, height)"
    for value in ["3,40", "@k.bin", "@k.txt"]:
        assert np.array_equal(
            apply(device, both, "--load=a.cu", "--load=b.cu", f"--set=k={value}"), PICTURE + 43
        )
    linked = "step(img, width, height) | other(img, width, height)"
    assert np.array_equal(apply(device, linked, "--load=c.cu", "--load=a.cu", "--set=k=3,40"), PICTURE + 43)
    assert "in b.cu" in apply(device, linked, "--load=a.cu", "--load=b.cu", status=2)
    assert "8 bytes" in apply(device, "", "--load=a.cu", "--set=k=1,2,3", status=2)
    assert "NAME=VALUE" in apply(device, "", "--load=a.cu", "--set=k", status=2)


def test_save_writes_a_buffer(apply, device):
    options = ["count(src, buffer(bins, 1024), width, height, null)", "--load", KERNELS / "stages.cu"]
    assert np.array_equal(apply(device, *options, "--save", "bins=bins.u32"), PICTURE)
    assert np.array_equal(np.fromfile("bins.u32", np.uint32), np.bincount(PICTURE.ravel(), minlength=256))
    assert "bins.u32" in apply(device, *options, "--save", "bins=bins.u32", status=1)
    assert "no buffer(bin," in apply(device, *options, "--save", "bin=other", status=2)


def test_files_as_people_save_them(apply, device):
    Path("my $dir").mkdir()
    header = "#pragma once\r\n// caf\u00e9\r\n#include <deep.h>\r\n"
    header += "__device__ int step() { return STEP + DEEP; }\r\n"
    Path("my $dir/step.h").write_text(header, encoding="utf-16")
    Path("my $dir/deep.h").write_text("#define DEEP 2")
    source = '#include "my $dir/step.h"\n/*\n#include "k.cu"\n*/\n # include "my $dir/step.h" // again\n'
    Path("k.cu").write_text(source + kernel("k", "p[i] += step();"), encoding="utf-8-sig", newline="\r\n")
    result = apply(device, "k(img, width, height)", "--load=k.cu", "-Imy $dir", "-DSTEP=5")
    assert np.array_equal(result, PICTURE + 7)


def test_the_usual_includes_need_only_nvrtc(pixfuse):
    need("nvrtc")
    need("nvcc")
    headers = "stdint.h cstdint math.h cmath stdio.h float.h limits.h assert.h cuda_runtime.h cuda_fp16.h"
    Path("k.cu").write_text(
        "".join(f"#include <{name}>\n" for name in [*headers.split(), "cooperative_groups.h"])
        + """__global__ void k(uint8_t *p, std::int64_t n, __half h, cudaPitchedPtr q) {
            cooperative_groups::this_thread_block().sync();
            constexpr float odd[] = {INFINITY, NAN};
            assert(n < INT_MAX && odd[0] > 0);
            printf("%f", std::sqrt(M_PI) + fminf(FLT_MAX, INFINITY) + NAN);
            *p = __half2float(h) + UINT8_MAX + q.pitch;
        }"""
    )
    without = {**os.environ, "PIXFUSE_NVCC": "none", "PIXFUSE_CXX": "none"}
    assert "k(unsigned char *p" in pixfuse("inspect", "k.cu", env=without).stdout
    Path("plain.cu").write_text("int twice(int x) { return 2 * x; }\n__global__ void k(int *p) { *p = 1; }")
    assert "k(int *p)" in pixfuse("inspect", "plain.cu", env=without).stdout
    assert "apply<1>(unsigned char *dst" in pixfuse("inspect", KERNELS / "host_code.cu").stdout
    Path("whole.cu").write_text("#include <vector>\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); }")
    assert "needs nvcc" in pixfuse("inspect", "whole.cu", env=without, status=1).stderr
    assert (
        "nvidia-cuda-nvrtc"
        in pixfuse("inspect", "k.cu", env={**without, "PIXFUSE_NVRTC": "none"}, status=1).stderr
    )


def test_errors_show_the_users_file_and_line(pixfuse):
    Path("old.cuh").write_text("texture<float, 2> t;\n\n__device__ float f() { return missing_one; }\n")
    Path("k.cu").write_text('// one\n#include "old.cuh"\n__global__ void k() { missing_two; }\n')
    message = pixfuse("inspect", "k.cu", status=1).stderr.replace("(", ":")
    assert "old.cuh:3" in message and "k.cu:3" in message


def test_an_access_outside_the_image_is_found(apply):
    Path("k.cu").write_text(kernel("k", "p[i + 1] = 0;"))
    message = apply("cpu", "k(img, width, height)", "--load=k.cu", "--check", status=1)
    assert "k.cu:6" in message and "thread" in message


@pytest.mark.plain
def test_a_fault_names_its_kernel(apply, device):
    Path("k.cu").write_text("__global__ void wild(unsigned char *p, int *q) { *q = *p; }")
    message = apply(device, "wild(img, null)", "--load=k.cu", status=1)
    assert "wild" in message and ("context is lost" in message or not device.startswith("cuda"))


@pytest.mark.parametrize("environment", [{}, {"PIXFUSE_NVRTC": "none"}])
def test_inspect_reads_source_with_either_compiler(pixfuse, monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    report = pixfuse.json("inspect", KERNELS / "styles.cu", KERNELS / "textures.cu")
    kernels = {kernel["name"]: kernel["params"] for kernel in report["kernels"]}
    assert [(p["name"], p["type"], p["bytes"]) for p in kernels["scale"]] == [
        ("data", "float *", 8),
        ("factor", "float", 4),
        ("count", "int", 4),
    ]
    assert [p["kind"] for p in kernels["by_value"]] == ["pointer", "struct", "struct"]
    assert kernels["sample"][1]["kind"] == "texture" and "absent" not in kernels
    assert [template["name"] for template in report["templates"]] == ["repeat"]
    variables = {v["name"]: (v["space"], v["type"]) for v in report["globals"]}
    assert variables["weights"] == ("constant", "float[3]") and variables["picture"][0] == "texture"


@pytest.mark.parametrize(
    ("name", "flags", "architectures"),
    [
        ("k.ptx", ["-arch=sm_80"], ["compute_80"]),
        ("k.cubin", ["-arch=sm_75"], ["sm_75"]),
        ("k.fatbin", ["-arch=sm_90", "-Xfatbin=-compress-all"], ["compute_90", "sm_90"]),
    ],
)
def test_inspect_reads_binaries(pixfuse, apply, name, flags, architectures):
    report = pixfuse.json("inspect", nvcc(name, *flags))
    assert sorted(report["files"][0]["architectures"]) == architectures
    mangled, plain = report["kernels"]
    assert mangled["signature"] == "ns::mangled<unsigned char>(unsigned char *, int, int, float)"
    assert [p["bytes"] for p in plain["params"]] == [8, 4, 4, 4]
    assert [(v["name"], v["bytes"]) for v in report["globals"]] == [("offsets", 8)]
    assert ".cu source" in apply("cpu", "", "--load", name, status=1)
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    assert "cut off" in pixfuse("inspect", name, status=1).stderr


@pytest.mark.parametrize("name", ["k.ptx", "k.cubin", "k.fatbin", "old.fatbin", "rdc.cubin"])
def test_binaries_run(pixfuse, apply, name):
    architecture = card(pixfuse)
    nvcc(
        name,
        f"-arch=sm_{75 if name.startswith('old') else architecture}",
        f"-rdc={str('rdc' in name).lower()}",
    )
    chain = "plain(img, width, height, 2.0) | mangled(img, width, height, 1)"
    assert np.array_equal(apply("cuda", chain, "--load", name, "--set", "offsets=f32:0,5"), 2 * PICTURE + 5)
    assert "takes 4" in apply("cuda", "plain(img, width, height)", "--load", name, status=2)
    assert "f32:" in apply("cuda", chain, "--load", name, "--set", "offsets=0,5", status=2)


def test_binaries_that_do_not_suit_the_card(pixfuse, apply):
    architecture = card(pixfuse)
    other = 75 if architecture // 10 != 7 else 90
    message = apply("cuda", "", "--load", nvcc("k.cubin", f"-arch=sm_{other}"), status=1)
    assert f"built for sm_{other}" in message and f"-arch=sm_{architecture}" in message
    text = Path(nvcc("k.ptx", "-arch=sm_75")).read_text()
    Path("k.ptx").write_text(text.replace(".version ", ".version 1"))
    assert "update the driver" in apply("cuda", "", "--load", "k.ptx", status=1)
    Path("k.ptx").write_text(text.replace("ret;", "nonsense;"))
    assert "nonsense" in apply("cuda", "", "--load", "k.ptx", status=1)


def test_declarations_match_the_toolkits():
    need("nvcc")
    include = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent / "include"
    source = ROOT / "tests" / "cuda_declarations.cpp"
    subprocess.run(
        ["c++", "-std=c++17", "-fsyntax-only", f"-I{include}", f"-I{ROOT}/src", source], check=True
    )
