"""Check each model, and have a back end prove itself on it. Heavy imports may fail, so are late."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roadsight.doctor.checks import FAIL, PASS, WARN, Check, Finding, attempt

TIMED_FRAMES = 200
_WARM_UP_FRAMES = 10


def check_models(
    names: list[str] | None, backend: str | None, settings: dict[str, Any]
) -> Iterator[Check]:
    from roadsight.cli.build import fast_models

    try:
        names = names or fast_models()
    except ImportError as error:
        yield Check('models', FAIL, f'An import failed ({error}).')
        return
    if not names:
        yield Check('models', FAIL, 'No model is installed. Install roadsight again.')
    for name in names:
        with tempfile.TemporaryDirectory(prefix='roadsight-doctor-') as scratch:
            yield from _Trial(name, backend, settings, Path(scratch)).checks()


class _Trial:
    """One model's steps. Its engine goes to a scratch cache, to leave the nodes' own alone."""

    def __init__(
        self, name: str, backend: str | None, settings: dict[str, Any], cache: Path
    ) -> None:
        self._name, self._kind = name, backend
        self._settings: dict[str, Any] = settings | {'backend': backend, 'engine_cache': cache}
        self._backend: Any = None

    def checks(self) -> Iterator[Check]:
        steps = {'model': self._model}
        if self._kind == 'tensorrt':
            steps |= {
                'build': self._open,
                'reload from the cache': self._reload,
                'verify with the CUDA graph': self._verify_captured,
                'time': self._time,
                'verify without the CUDA graph': self._verify_plain,
            }
        elif self._kind:
            steps |= {'load': self._open, 'verify': self._verify, 'time': self._time}
        try:
            for step, look in steps.items():
                check = attempt(f'{Path(self._name).name} {step}', look)
                yield check
                if check.status == FAIL:
                    return
        finally:
            if self._backend:
                self._backend.close()

    def _model(self) -> Finding:
        from roadsight_core.bundle import open_bundle
        from roadsight_core.graph.precision import fastest_first, graph_in
        from roadsight_core.graph.verify import Reference, digest

        self._bundle = open_bundle(self._name)
        self._reference = Reference(self._bundle)
        graphs = {'fp32': digest(self._reference.stored_graph('fp32'))}
        if not find_spec('onnx'):  # only the GPU back ends need it
            return PASS, 'whole', graphs
        from roadsight_core.graph.index import parse_graph
        from roadsight_core.graph.rules import check_graph

        for precision in fastest_first(self._bundle):
            graph = graph_in(self._reference, precision)
            check_graph(parse_graph(graph))
            graphs[precision] = digest(graph)
        return PASS, f'whole, and within the graph rules in {", ".join(graphs)}', graphs

    def _open(self) -> Finding:
        from roadsight_core.backends import BackendOptions, open_backend

        start = time.perf_counter()
        self._backend = open_backend(self._bundle, BackendOptions(**self._settings))
        seconds = round(time.perf_counter() - start, 2)
        return PASS, f'{self._backend.describe()} in {seconds} s', {'seconds': seconds}

    def _reload(self) -> Finding:
        self._backend.close()
        waits: list[str] = []
        self._settings['progress'] = waits.append
        finding = self._open()
        return (FAIL, 'The engine had to be built again.', {}) if waits else finding

    def _verify(self) -> Finding:
        run = self._backend.run
        if self._kind == 'tensorrt':
            run = partial(self._backend.runner.run, junk=True)
        figures = self._reference.verify(run, self._backend.precision)
        return PASS, 'agrees with the reference', {'figures': [str(each) for each in figures]}

    def _verify_captured(self) -> Finding:
        if not self._backend.runner.captured:
            return WARN, 'CUDA graph unavailable; it runs without, with more CPU load.', {}
        return self._verify()

    def _verify_plain(self) -> Finding:
        self._backend.runner.drop_graph()
        return self._verify()

    def _time(self) -> Finding:
        import numpy as np

        inputs, times = self._reference.inputs(), []
        for _ in range(_WARM_UP_FRAMES + TIMED_FRAMES):
            start = time.perf_counter()
            self._backend.run(inputs)
            times.append(1000 * (time.perf_counter() - start))
        median, worst = (round(x, 3) for x in np.percentile(times[_WARM_UP_FRAMES:], [50, 99]))
        facts = {'frames': TIMED_FRAMES, 'median_ms': float(median), 'p99_ms': float(worst)}
        return PASS, f'median {median} ms, 99th percentile {worst} ms, host to host', facts
