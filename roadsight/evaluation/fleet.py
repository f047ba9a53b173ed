"""Score many inputs, pick up after an interruption, and merge the counts exactly."""

import hashlib
import json
import multiprocessing
import multiprocessing.connection
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hssn_ros.datasets import MaskClass
from roadsight.evaluation.job import failure, score_input, score_or_explain
from roadsight.evaluation.outcome import Outcome
from roadsight.evaluation.plan import Plan
from roadsight.evaluation.result import Result
from roadsight.evaluation.review import Review
from roadsight_core.backends import BackendOptions
from roadsight_core.backends.trt.cache import engine_folder
from roadsight_core.datasets import walk
from roadsight_core.errors import RoadsightError
from roadsight_core.files import atomic
from roadsight_core.machine import cores
from roadsight_core.sources.bags.files import find_bags

# An input, and the file that takes its scores.
Job = tuple[Path, Path]


def expand(paths: Sequence[Path]) -> list[Path]:
    """Put the bags that a folder holds in its place. An input that is named twice counts once."""
    inputs = [bag for path in paths for bag in [*find_bags(path)] or [path]]
    return list({path.resolve(): path for path in inputs}.values())


def evaluate(
    plan: Plan,
    inputs: Sequence[Path],
    workers: int = 0,
    ray: str | None = None,
    advance: Callable[[int], None] = lambda total: None,
) -> Result:
    """`advance` is told the total after each frame of a lone input, or else after each input."""
    if len(inputs) == 1 and not ray:
        return _merged(plan, [score_input(plan, inputs[0], 0, advance)])
    plan = replace(plan, labels_by_input=len(inputs) > 1)
    jobs = _jobs(plan, inputs)
    waiting = [(path, file) for path, file in jobs if not _is_done(file)]
    for _ in range(len(jobs) - len(waiting)):
        advance(len(jobs))
    if ray:
        from roadsight.evaluation.cluster import on_ray

        for file, part in on_ray(plan, waiting, ray, workers):
            _save(file, part)
            advance(len(jobs))
    else:
        for _ in _in_processes(plan, waiting, workers or cores()):
            advance(len(jobs))
    result = _merged(plan, _load(jobs))
    if len(waiting) < len(jobs):
        resumed = f'{len(jobs) - len(waiting)} of {len(jobs)} inputs were scored by an earlier run.'
        next(each for each in result.inputs if not each.error).note(resumed)
    if not any(each.error for each in result.inputs):
        for _, file in jobs:
            file.unlink(missing_ok=True)
    return result


def _jobs(plan: Plan, inputs: Sequence[Path]) -> list[Job]:
    """Name each checkpoint by all that its scores rest on, so that a stale one is never used."""
    folder = engine_folder(BackendOptions()).with_name('evaluations')
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    shared = [Path(__file__), *(bundle.folder for bundle in plan.bundles)]  # an upgrade counts too
    shared += [Path(name) for name in (plan.label_path, plan.legend) if name]
    common = repr([plan, *map(_state, shared)])
    keys = (repr([common, str(path), _state(path)]).encode() for path in inputs)
    names = (f'{hashlib.sha256(key).hexdigest()[:32]}.json' for key in keys)
    return [(path, folder / name) for path, name in zip(inputs, names, strict=True)]


def _state(path: Path) -> list[tuple[str, int, int]]:
    state = []
    for file in walk(path) if path.is_dir() else [path]:
        with suppress(OSError):
            state.append((str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns))
    return state


def _is_done(file: Path) -> bool:
    try:
        return 'reviews' in json.loads(file.read_bytes())
    except (OSError, ValueError):
        return False


def _save(file: Path, part: dict[str, Any]) -> None:
    with atomic(file) as partial:
        partial.write_text(json.dumps(part))


def _load(jobs: Sequence[Job]) -> Iterator[dict[str, Any]]:
    for _, file in jobs:
        part = json.loads(file.read_bytes())
        if 'reviews' not in part:
            file.unlink()  # a failure is tried again anyway
        yield part


def _work(plan: Plan, path: Path, file: Path, threads: int) -> None:
    # The parent hears Ctrl-C too, and ends its workers. They leave by an exception, to tidy up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    _save(file, score_or_explain(plan, path, threads))


def _in_processes(plan: Plan, jobs: Sequence[Job], workers: int) -> Iterator[None]:
    """Give each input a process of its own, so that even a crash loses only that one."""
    context = multiprocessing.get_context('spawn')
    workers = max(min(workers, len(jobs)), 1)
    threads = max(cores() // workers, 1)
    waiting = list(reversed(jobs))
    running: dict[Any, tuple[Any, Path, Path]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                path, file = waiting.pop()
                process = context.Process(target=_work, args=(plan, path, file, threads))
                process.start()
                running[process.sentinel] = process, path, file
            for sentinel in multiprocessing.connection.wait(list(running)):
                process, path, file = running.pop(sentinel)
                process.join()
                if process.exitcode:
                    _save(file, failure(path, f'Its worker died with status {process.exitcode}.'))
                yield
    finally:
        for process, _, _ in running.values():
            process.terminate()
            process.join()


def _merged(plan: Plan, parts: Iterable[dict[str, Any]]) -> Result:
    """Merge in the order of the inputs, whichever finished first."""
    outcomes, meaning = [], None
    reviews: list[Review] = []
    for part in parts:
        outcome = Outcome(**part['outcome'])
        if not outcome.error:
            labelled = outcome.labels is not None
            if not reviews:
                meaning = labelled, part['classes']
                classes = {v: MaskClass(name, tuple(x)) for v, name, x in part['classes'] or ()}
                reviews = plan.reviews(labelled, classes or None)
            if (labelled, part['classes']) == meaning:
                for review, data in zip(reviews, part['reviews'], strict=True):
                    review.merge(data)
            else:
                fault = "Its labels mean other things than the first input's. Score it apart."
                outcome = Outcome(outcome.path, error=fault)
        outcomes.append(outcome)
    if not reviews:
        raise RoadsightError(f'No input could be scored. {outcomes[0].error}')
    return Result(outcomes, reviews)
