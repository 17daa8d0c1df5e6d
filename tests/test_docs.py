"""The examples in the README and the manual run, and the generated reference is current.

A page's code blocks run in order, in one folder that holds sample pictures and the files of examples/.
A block whose first line is a comment with a file's name is saved under that name, and one with no language is
output. Any other block or shell line that cannot be run fails the test, unless a table below accounts for it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import COMMAND, PATIENCE, ROOT, usable_parts

pytestmark = pytest.mark.plain

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
STILLS = (".png", ".jpg", ".webp", ".tif", ".tiff", ".ppm")
CLIPS = (".mp4", ".mkv", ".mov", ".y4m")

# Blocks, by page and language, and shell lines, by how they begin, with the test that runs them.
BLOCKS_RUN_ELSEWHERE = {
    ("c-and-cpp.md", "c"): "test_install.py::test_c_with_pkg_config",
    ("c-and-cpp.md", "cpp"): "test_install.py::test_cpp_with_cmake_and_opencv",
    ("c-and-cpp.md", "cmake"): "test_install.py::test_cpp_with_cmake_and_opencv",
    ("c-and-cpp.md", "meson"): "test_install.py::test_as_a_subproject_with_no_optional_part",
    ("python.md", "python"): "test_python_files.py::test_the_examples_in_the_docs",
    ("gstreamer.md", "sh"): "test_gstreamer_launch.py::test_the_examples_in_the_docs",
    ("emulation.md", "gdb"): "test_docs.py::test_the_debugging_session",
}
LINES_RUN_ELSEWHERE = {
    r"\./dev demo": "test_command.py::test_the_demo",
    r"\./dev package|meson setup|sudo meson install": "test_install.py::test_the_package_names_what_it_needs",
    r"cc main\.c": "test_install.py::test_c_with_pkg_config",
    r"pip install|python3 -m venv": "test_install.py::test_the_wheel",
    r"RAY_ADDRESS=": "test_ray.py::test_every_output_once_though_a_worker_dies",
    r"exec pixfuse run /data": "test_python_files.py::test_the_slurm_script_in_the_docs",
    r"PIXFUSE_DEBUG=1 gdb": "test_docs.py::test_the_debugging_session",
}
# These run the tests themselves, change the system, or replace recordings and weights that are checked in.
LINES_NOT_RUN = (
    r"\./dev (build|test|current)|sudo ldconfig|rm tests/emulate|PIXFUSE_TEST_DEVICES=cuda"
    r"|own=|cv=|python tools/denoise/train"
)

# What cuts a benchmark down to seconds.
SHORT = ["--seconds", "0.001", "--peers", "OpenCV", "--build", COMMAND.parent]
QUICK = {
    "bench/run.py": ["--only", "invert", *SHORT],
    "bench/wide.py": ["--sizes", "64x64", "--formats", "gray", *SHORT],
    "bench/quality.py": ["--no-opencv", "--command", COMMAND, ROOT / "docs" / "before-after.jpg"],
}

# Programs around a page's lines of C, which go in place of the @. Each must exit with 0.
PROGRAMS = {
    "raw-kernels.md": """
        #include <pixfuse/kernel.h>
        int main(void) {
            float pixels[2] = {0, 1};
            int width = 2, height = 1;
            pxf_context *context; pxf_module module; pxf_kernel flip; pxf_image image;
            pxf_context_create(NULL, &context);
            pxf_image_wrap(context, &(pxf_image_desc){PXF_FORMAT_GRAYF32, width, height},
                           &(pxf_planes){{pixels}}, PXF_MEMORY_HOST, &image);
            @
            return pixels[0] != 1 || pixels[1] != 0;
        }""",
    "denoising.md": """
        #include <pixfuse/pixfuse.h>
        #include <stdlib.h>
        int main(void) {
            static unsigned char pixels[128 * 128];
            for (int i = 0; i < 128 * 128; i++)
                pixels[i] = 100 + rand() % 17 + rand() % 17 + rand() % 17; /* sigma 8.5 */
            pxf_context *context; pxf_chain chain; pxf_image image, result = {0};
            pxf_context_create(NULL, &context);
            pxf_chain_create(context, "denoise", &chain);
            pxf_image_wrap(context, &(pxf_image_desc){PXF_FORMAT_GRAY, 128, 128}, &(pxf_planes){{pixels}},
                           PXF_MEMORY_HOST, &image);
            pxf_chain_run(context, chain, image, &result);
            @
            return channels != 1 || sigma[0] < 7 || sigma[0] > 10;
        }""",
    "gstreamer.md": """
        #include <gst/controller/controller.h>
        int main(void) {
            gst_init(NULL, NULL);
            GstElement *element = gst_element_factory_make_full("pixfuse", "chain", "denoise@dn", NULL);
            GstControlSource *ramp = gst_interpolation_control_source_new();
            gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp), 0, 0.5);
            @
            double set, controlled;
            g_object_get(stage, "strength", &set, NULL);
            gst_object_sync_values(GST_OBJECT(stage), 0);
            g_object_get(stage, "strength", &controlled, NULL);
            return set != 2 || controlled != 0.5;
        }""",
}
KERNEL = "__global__ void lanes(unsigned char *dst) {\nunsigned lane;\n@dst[threadIdx.x] = lane;\n}\n"


def blocks_of(page):
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)


def make_sample(path):
    """A noisy picture or a clip of three frames, in the format that the name asks for."""
    source = "testsrc2=size=192x128:rate=25,noise=alls=20:allf=t"
    frames = "3" if path.suffix in CLIPS else "1"
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-frames:v", frames, path], check=True
    )


def provide(words, folder):
    """Makes the inputs that a command line names, and clears its output."""
    for before, word in zip(["", *words], words, strict=False):
        path = folder / word.replace("*", "sample")
        if before == "-o":
            path.unlink(missing_ok=True)
        elif path.suffix in STILLS + CLIPS and not path.exists():
            make_sample(path)
    for table in re.findall(r"[\w-]+\.cube", " ".join(words)):
        shutil.copy(ROOT / "tests" / "samples" / "warm.cube", folder / table)


def run(command, folder, text=""):
    environment = os.environ | {
        "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}",
        "PIXFUSE_DEVICE": "cpu",
        "GST_PLUGIN_PATH": str(COMMAND.parent / "gst"),
        "GST_REGISTRY": str(folder / "registry.bin"),
    }
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        input=text,
        capture_output=True,
        errors="replace",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout + done.stderr


def run_script(words, folder):
    if "cuda:0" not in usable_parts():
        words = ["cpu" if word == "cuda" else word for word in words]
    script, *arguments = (word for word in words if not word.startswith("["))
    (folder / "docs").mkdir(exist_ok=True)
    run([sys.executable, ROOT / script, *arguments, *QUICK.get(script, [])], folder)


def run_line(line, folder, request):
    words = shlex.split(line, comments=True)
    if not words or any(re.match(start, line) for start in [LINES_NOT_RUN, *LINES_RUN_ELSEWHERE]):
        return
    if "python" in words[0] and words[1].startswith("bench/"):
        return run_script(words[1:], folder)
    assert words[0] == "pixfuse", f"no test runs: {line}"
    if any(word.startswith("cuda") for word in words) and "cuda:0" not in usable_parts():
        return print("needs a GPU:", line)
    if words[1] == "play":
        line = f"DISPLAY={request.getfixturevalue('display')} SDL_VIDEODRIVER=x11 {line}"
    provide(words, folder)
    run(["bash", "-o", "pipefail", "-c", line], folder)


def run_c(page, text, folder):
    libraries = [
        f"-I{ROOT}/include",
        f"-L{COMMAND.parent}/src",
        f"-Wl,-rpath,{COMMAND.parent}/src",
        "-lpixfuse",
    ]
    if "gst_" in text:
        if not (COMMAND.parent / "gst").is_dir():
            pytest.skip("this build has no GStreamer element")
        libraries = run(["pkg-config", "--cflags", "--libs", "gstreamer-controller-1.0"], folder).split()
    (folder / "main.c").write_text(re.sub(r"@$", lambda _: text, PROGRAMS[page.name], flags=re.M))
    run(["cc", "-Werror=implicit-function-declaration", "main.c", *libraries, "-o", "main"], folder)
    run(["./main"], folder)


def run_kernel(text, folder):
    (folder / "lanes.cu").write_text(KERNEL.replace("@", text))
    (folder / "row.pgm").write_bytes(b"P5 64 1 255\n" + bytes(64))
    chain = "lanes(dst, grid=1, block=64)"
    run([COMMAND, "run", "row.pgm", "-o", "lanes.pgm", "--load", "lanes.cu", "-f", chain], folder)
    assert (folder / "lanes.pgm").read_bytes()[-64:] == bytes(range(32)) * 2
    assert "lanes" in run([COMMAND, "inspect", "lanes.cu"], folder)  # by NVRTC, where that is here


def run_block(page, language, text, folder, request):
    if named := re.match(r"(?://|/\*|#) *([\w-]+\.\w+)\b", text):
        (folder / named[1]).write_text(text)
    elif language in ("sh", "console"):
        for line in text.replace("\\\n", " ").splitlines():
            run_line(line.removeprefix("$ ").removeprefix("build/"), folder, request)
    elif language == "chain":
        for line in text.splitlines():
            chain = shlex.quote(line.partition("#")[0])
            run_line(f"pixfuse run in.mp4 -o out.mp4 -f {chain}", folder, request)
    elif language == "c":
        run_c(page, text, folder)
    else:
        assert language == "cpp", f"no test runs:\n{text}"
        run_kernel(text, folder)


def examples_of(page):
    return [
        (language, text)
        for language, text in blocks_of(page)
        if language and (page.name, language) not in BLOCKS_RUN_ELSEWHERE
    ]


@pytest.fixture
def folder(tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg makes the samples")
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)], ids=lambda page: page.name)
def test_examples_run(page, folder, request):
    for language, text in examples_of(page):
        run_block(page, language, text, folder, request)


def test_the_other_tests_of_examples_exist():
    for test in {*BLOCKS_RUN_ELSEWHERE.values(), *LINES_RUN_ELSEWHERE.values()}:
        name, function = test.split("::")
        assert f"def {function}(" in (ROOT / "tests" / name).read_text(), test


def test_the_debugging_session(folder):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    blocks = blocks_of(ROOT / "docs" / "emulation.md")
    start = next(text for language, text in blocks if language == "sh" and "gdb" in text)
    typed = next(text for language, text in blocks if language == "gdb").replace("(gdb) ", "")
    make_sample(folder / "a.png")
    shown = run(["bash", "-c", start], folder, typed + "print threadIdx.x + 1000 * blockIdx.x\n")
    if "ptrace" in shown:
        pytest.skip("this machine does not let gdb trace")
    assert "$1 = {x = 0, y = 0, z = 0}" in shown and "$2 = 3015" in shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!\w+:)([\w./-]+\.\w+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_filter_reference_is_current():
    subprocess.run([sys.executable, ROOT / "tools" / "filter_reference.py", "--check", COMMAND], check=True)


def test_the_first_filter_takes_under_ten_lines():
    _, vignette = blocks_of(ROOT / "docs" / "writing-filters.md")[0]
    assert "PXF_FILTER(vignette" in vignette and len(vignette.splitlines()) < 10
