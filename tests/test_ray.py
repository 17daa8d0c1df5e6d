"""examples/ray_folder.py on a real cluster of two workers, of which one is killed.

The cluster runs in a network namespace of its own, which has only a loopback interface.
"""

import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from conftest import PATIENCE, ROOT
from package import import_pixfuse, python_environment

pxf = import_pixfuse()
pytestmark = pytest.mark.plain

CHAIN = "noise(8) | denoise | nlmeans"
FILES = 40
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
# Runs the example with a worker that kills itself at one file, the first time that it meets it.
DRIVER = """
import os, pathlib, ray, signal, sys

example = {"__name__": "example"}
exec(pathlib.Path(sys.argv.pop(1)).read_text(), example)
mark = pathlib.Path("killed").resolve()

class Mortal(example["Worker"]):
    def __call__(self, job):
        if job["source"].endswith("/20.pgm") and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().__call__(job)

example["Worker"] = Mortal
pathlib.Path("starting").touch()
ray.init(address="local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20)
pathlib.Path("started").touch()
sys.exit(example["main"]())
"""
# Ray's own deadlines, and its watch on the machine's memory, would make load count.
UNHURRIED = {
    "RAY_raylet_start_wait_time_s": "120",
    "RAY_worker_register_timeout_seconds": str(PATIENCE),
    "RAY_agent_register_timeout_ms": str(1000 * PATIENCE),
    "RAY_health_check_failure_threshold": str(PATIENCE),
    "RAY_memory_monitor_refresh_ms": "0",
}


@pytest.fixture
def cluster_environment():
    if not importlib.util.find_spec("ray"):
        pytest.skip("Ray is not installed")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace here")
    with tempfile.TemporaryDirectory() as home:  # a short path, for Ray's sockets
        # Without this file Ray asks cloud metadata services where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        yield python_environment(
            HOME=home,
            RAY_TMPDIR=home,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_DEDUP_LOGS="0",
            PYTHONUNBUFFERED="1",
            **UNHURRIED,
        )


def test_every_output_once_though_a_worker_dies(pixfuse, cluster_environment):
    names = [f"{i % 2}/{i}.pgm" for i in range(FILES)]
    for i, name in enumerate(names):
        Path("raw", name).parent.mkdir(parents=True, exist_ok=True)
        pxf.save((np.indices((54, 96)).sum(0) // 8 + i).astype(np.uint8), Path("raw", name))
    Path("raw/bad.pgm").write_bytes(b"P5 10 10 255 short")
    arguments = [ROOT / "examples" / "ray_folder.py", "raw", "clean", "-f", CHAIN]

    done = subprocess.run(
        ["timeout", str(2 * PATIENCE), *ISOLATED, sys.executable, "-c", DRIVER, *arguments],
        env=cluster_environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    # A node gives its own agents about 15 seconds to start, which no setting changes.
    if Path("starting").exists() and not Path("started").exists():
        pytest.skip(
            f"Ray itself did not start, as on a machine too busy for its deadlines: {done.stdout[-300:]}"
        )
    assert f"{FILES} done, 1 failed" in done.stdout and done.returncode == 1, done.stdout
    written = re.findall(r"clean/(\S+) \(process", done.stdout)
    assert Path("killed").exists() and len(written) == len(set(written))
    assert sorted(
        str(path.relative_to("clean")) for path in Path("clean").rglob("*") if path.is_file()
    ) == sorted(names)

    pixfuse("run", *(f"raw/{name}" for name in names), "-o", "single/", "-f", CHAIN, "--device", "cpu")
    for name in names:
        assert Path("clean", name).read_bytes() == Path("single", Path(name).name).read_bytes()

    Path("raw/bad.pgm").unlink()
    assert (
        subprocess.check_output([*ISOLATED, sys.executable, *arguments], env=cluster_environment)
        == b"nothing to do\n"
    )
