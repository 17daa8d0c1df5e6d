"""examples/ray_folder.py on a real cluster of two workers, of which one is killed.

The cluster runs in a network namespace of its own, which has only a loopback interface.
"""

import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from package import import_pixfuse, python_environment

pxf = import_pixfuse()
pytestmark = pytest.mark.plain

CHAIN = "noise(8) | denoise | nlmeans"
FILES = 40
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
DRIVER = """
import ray, runpy, sys
ray.init(address="local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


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
        )


def test_every_output_once_though_a_worker_dies(pixfuse, cluster_environment):
    names = [f"{i % 2}/{i}.pgm" for i in range(FILES)]
    for i, name in enumerate(names):
        Path("raw", name).parent.mkdir(parents=True, exist_ok=True)
        pxf.save((np.indices((540, 960)).sum(0) // 8 + i).astype(np.uint8), Path("raw", name))
    Path("raw/bad.pgm").write_bytes(b"P5 10 10 255 short")
    arguments = [ROOT / "examples" / "ray_folder.py", "raw", "clean", "-f", CHAIN]

    log, workers, written, killed_at = [], [], [], None
    with subprocess.Popen(
        ["timeout", "240", *ISOLATED, sys.executable, "-c", DRIVER, *arguments],
        env=cluster_environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as driver:
        for line in driver.stdout:
            log.append(line)
            if done := re.search(r"clean/(\S+) \(process (\d+)\)", line):
                written.append(done[1])
                workers.append(int(done[2]))
            if killed_at is None and len(set(workers)) == 2:
                os.kill(workers[-1], signal.SIGKILL)
                killed_at = len(list(Path("clean").rglob("*.pgm")))
    assert f"{FILES} done, 1 failed" in "".join(log) and driver.returncode == 1, "".join(log)
    assert 0 < killed_at < FILES and len(written) == len(set(written))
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
