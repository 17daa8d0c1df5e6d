"""The last commit as a .deb, as a Meson subproject and as a wheel, each used outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import pytest
from conftest import DATA, ROOT
from package import examples

pytestmark = [
    pytest.mark.plain,
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="packages are made from a git checkout"),
]

CLEAN = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "LD_LIBRARY_PATH", "PIXFUSE_COMMAND", "MALLOC_PERTURB_")
}


def run(*command, **environment):
    done = subprocess.run(
        command,
        env=CLEAN | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def save_example(language, name):
    Path(name).write_text(examples("c-and-cpp.md", language)[0])


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("no Debian tools here")
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "tools" / "package", folder)
    return folder


@pytest.fixture(scope="module")
def prefix(dist):
    """What `meson install` made of the source archive for /usr, moved to another place."""
    run("dpkg-deb", "--extract", next(dist.glob("*.deb")), dist / "root")
    return (dist / "root" / "usr").rename(dist / "moved")


def libdir(prefix):
    return next(prefix.rglob("libpixfuse.so")).parent


def test_the_package_names_what_it_needs(dist):
    depends = run("dpkg-deb", "--field", next(dist.glob("*.deb")), "Depends")
    assert "libc6" in depends and "pixfuse" not in depends and "cuda" not in depends


def test_the_command_and_the_plug_in_use_the_moved_libraries(prefix):
    plugins = libdir(prefix) / "gstreamer-1.0"
    for binary in (prefix / "bin" / "pixfuse", plugins / "libgstpixfuse.so"):
        assert all(str(prefix) in line for line in run("ldd", binary).splitlines() if "libpixfuse" in line)
    shutil.copy(ROOT / "examples" / "flip.cu", ".")
    chain = "format(grayf32) | flip(img, width, height)"
    assert "median_us" in run(
        prefix / "bin" / "pixfuse",
        "bench",
        "--load",
        "flip.cu",
        "-f",
        chain,
        "--input",
        "gray:64x64",
        "--seconds",
        "0.01",
        "--json",
        PIXFUSE_CACHE=Path.cwd() / "cache",
    )
    assert "chain" in run(
        "gst-inspect-1.0", "pixfuse", GST_PLUGIN_SYSTEM_PATH=plugins, GST_REGISTRY="registry.bin"
    )


def test_c_with_pkg_config(prefix):
    save_example("c", "main.c")
    run("sh", "-c", examples("c-and-cpp.md", "sh")[1], PKG_CONFIG_PATH=libdir(prefix) / "pkgconfig")
    assert run("./a.out", LD_LIBRARY_PATH=libdir(prefix)) == "225"
    assert (
        run("pkg-config", "--libs-only-l", "pixfuse-media", PKG_CONFIG_PATH=libdir(prefix) / "pkgconfig")
        == "-lpixfuse-media -lpixfuse"
    )


def test_cpp_with_cmake_and_opencv(prefix):
    save_example("cpp", "main.cpp")
    save_example("cmake", "CMakeLists.txt")
    shutil.copy(ROOT / "examples" / "flip.cu", ".")
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    assert run("build/demo") == "2970"


def test_the_man_page(prefix):
    done = subprocess.run(
        ["man", "--warnings", "-l", prefix / "share/man/man1/pixfuse.1.gz"],
        env=CLEAN | {"MANWIDTH": "120"},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    assert all(
        words in done.stdout
        for words in ("--skip-existing", "-o, --output FILE", "nlmeans", "PIXFUSE_DEVICE")
    )


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ex", "explain"),
        ("run --skip", "--skip-existing"),
        ("compare --skip", ""),
        ("run -f nlm", "nlmeans"),
        ("filters gau", "gaussian"),
        ("bench --device cp", "cpu"),
    ],
)
def test_bash_completion(prefix, typed, offered):
    script = (
        f'source "$0"; COMP_WORDS=(pixfuse {typed}); COMP_CWORD={len(typed.split())}; '
        f'_pixfuse pixfuse "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}"'
    )
    assert run("bash", "-c", script, prefix / "share/bash-completion/completions/pixfuse") == offered


def test_zsh_completion(prefix):
    script = (
        '_arguments() { print -l -- "$@" }; words=(pixfuse bench --); '
        "CURRENT=3; complete() { source $1 }; complete $0"
    )
    assert (
        "*--seconds[how long to measure; default 1]:S: "
        in run("zsh", "-fc", script, prefix / "share/zsh/vendor-completions/_pixfuse").splitlines()
    )


def test_as_a_subproject_with_no_optional_part(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        top = archive.getnames()[0]
    Path("subprojects").mkdir()
    run("tar", "-xzf", next(dist.glob("*.tar.gz")), "-C", "subprojects")
    Path("subprojects", top).rename("subprojects/pixfuse")
    save_example("c", "main.c")
    save_example("meson", "meson.build")
    run("meson", "setup", "build", "--force-fallback-for=pixfuse", "--auto-features=disabled")
    run("ninja", "-C", "build")
    assert run("build/demo") == "225"


def test_the_wheel():
    venv.create("env", with_pip=True)
    scripts = Path("env/bin").resolve()
    run(scripts / "pip", "wheel", "--no-deps", f"git+file://{ROOT}")
    (wheel,) = Path().glob("pixfuse-*-abi3-*.whl")
    run(scripts / "pip", "install", wheel, "pytest", "pillow")

    # NVIDIA's wheel is large, so an empty file stands in. The complaint about it shows that it was found.
    site = Path(run(scripts / "python", "-c", "import pixfuse; print(pixfuse.__path__[0])")).parent
    nvrtc = site / "nvidia/cu13/lib/libnvrtc.so.13"
    nvrtc.parent.mkdir(parents=True)
    nvrtc.touch()
    assert str(nvrtc) in run(
        scripts / "pixfuse", "devices", CUDA_HOME="", CUDA_PATH="", VIRTUAL_ENV="", CONDA_PREFIX=""
    )
    nvrtc.unlink()

    tests = sorted((ROOT / "tests").glob("test_python*.py"))
    report = run(
        scripts / "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *tests,
        PIXFUSE_TEST_WHEEL=1,
        PIXFUSE_COMMAND=scripts / "pixfuse",
        PIXFUSE_TEST_DATA=DATA,
    )
    assert " passed" in report

    Path("typed.py").write_text(
        "import pixfuse\npixfuse.gaussian(pixfuse.Chain('invert')([]), sigma='wide')\n"
    )
    mypy = subprocess.run(
        [sys.executable, "-m", "mypy", "--python-executable", scripts / "python", "typed.py"],
        env=CLEAN,
        capture_output=True,
        text=True,
    )
    assert '"sigma" to "gaussian" has incompatible type' in mypy.stdout and "Found 1 error" in mypy.stdout
