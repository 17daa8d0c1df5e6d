"""Runs a chain over a folder of images or clips, on every GPU (or else every CPU) of a Ray cluster.

    python ray_folder.py /data/raw /data/clean -f denoise

Outputs appear whole or not at all, and those that exist are skipped. So a worker may die, and a run may be
repeated.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import pixfuse
import ray


class Worker:
    """One actor. Its chain arrives pickled, and starts on the GPU that Ray lets it see."""

    def __init__(self, chain: pixfuse.Chain) -> None:
        self.chain = chain

    def __call__(self, job: dict[str, Any]) -> dict[str, Any]:
        output = Path(job["output"])
        try:
            if not output.exists():  # it may, if Ray repeats the work of an actor that died
                output.parent.mkdir(parents=True, exist_ok=True)
                self.chain.run_file(job["source"], output)
                print(f"{output} (process {os.getpid()})", flush=True)
        except (pixfuse.Error, OSError) as error:
            return {**job, "error": str(error)}
        return {**job, "error": ""}


def unfinished(source: Path, target: Path) -> list[dict[str, str]]:
    files = (path for path in source.rglob("[!.]*") if path.is_file() and target not in path.parents)
    pairs = ((path, target / path.relative_to(source)) for path in sorted(files))
    return [{"source": str(path), "output": str(output)} for path, output in pairs if not output.exists()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=lambda text: Path(text).resolve(strict=True))
    parser.add_argument("target", type=lambda text: Path(text).resolve())
    parser.add_argument("-f", "--filter", required=True, metavar="CHAIN")
    parser.add_argument("--workers", type=int, help="default: one for each GPU, or else for each CPU")
    options = parser.parse_args()
    if not options.source.is_dir() or options.source.is_relative_to(options.target):
        parser.error("the source must be a folder, and not inside the target")

    pixfuse.Chain(options.filter)  # a mistake shows here, and not once on each worker
    jobs = unfinished(options.source, options.target)
    if not jobs:
        print("nothing to do")
        return 0

    ray.init(ignore_reinit_error=True)
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0))
    workers = min(options.workers or gpus or int(resources["CPU"]), len(jobs))
    chain = pixfuse.Chain(options.filter, "cuda") if gpus else pixfuse.Chain(options.filter, "cpu", threads=1)
    results = ray.data.from_items(jobs, override_num_blocks=min(len(jobs), 64 * workers)).map(
        Worker,
        fn_constructor_args=(chain,),
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_gpus=1 if gpus else 0,
        num_cpus=1,
    )
    failures = [result["error"] for result in results.iter_rows() if result["error"]]
    print(f"{len(jobs) - len(failures)} done, {len(failures)} failed", *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
