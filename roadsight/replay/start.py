"""Open a source and its models for one run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from roadsight.replay.models import Parameters
from roadsight.replay.outputs import Wanted
from roadsight.replay.run import Run
from roadsight_core.sources import Selection, Source, open_source


@contextmanager
def open_run(
    path: Path,
    names: Sequence[str],
    wanted: Wanted,
    parameters: Parameters,
    backend: str = 'auto',
    precision: str = 'auto',
    selection: Selection | None = None,
    topic: str | None = None,
    tell: Callable[[str], None] | None = None,
) -> Iterator[tuple[Run, Source]]:
    with ExitStack() as stack:
        source = stack.enter_context(
            open_source(path, selection, topic, (), parameters.decoding, parameters.lines)
        )
        # Several frames keep the cores busier than several threads on one frame.
        threads = int(source.count != 1 and backend != 'torch')
        models = [
            stack.enter_context(parameters.load(name, backend, precision, threads, tell))
            for name in names
        ]
        yield Run(source, models, wanted, parameters), source
