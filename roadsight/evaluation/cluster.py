"""Score inputs on a Ray cluster, whose machines see the same paths and have roadsight installed."""

import logging
import os
import site
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from roadsight.evaluation.job import failure, score_or_explain
from roadsight.evaluation.plan import Plan
from roadsight_core.errors import RoadsightError
from roadsight_core.machine import cores


def on_ray(
    plan: Plan, jobs: Sequence[tuple[Path, Path]], address: str, workers: int
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each job's checkpoint file and scores as they finish. 0 workers: as many as fit."""
    with _connected(address) as (ray, home):
        has_gpus = 'GPU' in ray.cluster_resources()
        task = ray.remote(
            num_cpus=1, num_gpus=int(has_gpus and plan.backend != 'onnxruntime'), max_retries=1
        )(_score)
        waiting = list(reversed(jobs))
        running: dict[Any, tuple[Path, Path]] = {}
        while waiting or running:
            while waiting and len(running) < (workers or len(jobs)):
                job = waiting.pop()
                running[task.remote(plan, job[0], Path.cwd(), home)] = job
            (done,), _ = ray.wait(list(running))
            path, file = running.pop(done)
            try:
                part = ray.get(done)
            except ray.exceptions.RayError as error:
                part = failure(path, error)
            yield file, part


def _score(plan: Plan, path: Path, folder: Path, home: str) -> dict[str, Any]:
    if home:
        os.environ['HOME'] = home  # where the engines are
    if folder.is_dir():
        os.chdir(folder)  # for relative paths
    return score_or_explain(plan, path, 1)


@contextmanager
def _connected(address: str) -> Iterator[tuple[Any, str]]:
    """Yield Ray, and for a local instance the real home folder."""
    os.environ['RAY_USAGE_STATS_ENABLED'] = '0'
    if address == 'local':
        os.environ['RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER'] = '0'  # on Linux too, this means loopback
    try:
        import ray
    except ImportError as error:
        raise RoadsightError("--ray needs Ray. Run `pip install '.[cluster]'`.") from error
    quiet: dict[str, Any] = {'logging_level': logging.ERROR, 'log_to_driver': False}
    with _described_as_local() if address == 'local' else nullcontext('') as home:
        try:
            if home:
                ray.init(address, include_dashboard=False, num_cpus=cores(), **quiet)
            else:
                _join(ray, address, quiet)
            yield ray, home
        finally:
            ray.shutdown()


def _join(ray: Any, address: str, options: dict[str, Any]) -> None:
    try:
        ray.init(address, **options)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise RoadsightError(
            f"Cannot join the Ray cluster '{address}'. Check the address, or use --ray local."
        ) from error


@contextmanager
def _described_as_local() -> Iterator[str]:
    """Give Ray's own processes a home with a description of the cluster. Yield the real home.

    Without that file Ray asks three clouds' metadata services where it runs, even when usage
    statistics are off.
    """
    home = str(Path.home())
    with tempfile.TemporaryDirectory(prefix='roadsight-ray-') as folder:
        Path(folder, 'ray_bootstrap_config.yaml').write_text('provider: {type: local}\n')
        os.environ.setdefault('PYTHONUSERBASE', site.getuserbase())  # `pip install --user`
        os.environ['HOME'] = folder
        try:
            yield home
        finally:
            os.environ['HOME'] = home
