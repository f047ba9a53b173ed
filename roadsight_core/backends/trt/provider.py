"""Get a verified engine: from the cache, or else from a build in a child process."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from roadsight_core.backends.base import (
    BackendOptions,
    TransientError,
    UnavailableError,
    log,
)
from roadsight_core.backends.trt import builder
from roadsight_core.backends.trt.cache import (
    CACHE_FORMAT,
    Entry,
    engine_folder,
    locked,
    ticks,
    writable_folder,
)
from roadsight_core.backends.trt.engine import TensorRTBackend, UnfitPlanError
from roadsight_core.backends.trt.library import TensorRT
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.precision import choose_precision, graph_in
from roadsight_core.graph.verify import DisagreementError, Reference, digest

RETRY_PAUSES_S = (2.0, 10.0)


class _CrashError(TransientError):
    """A build crashed or timed out. It would probably do so again at once."""


def open_tensorrt(bundle: Bundle, options: BackendOptions, force: bool = False) -> TensorRTBackend:
    """Return a verified engine. `force` builds afresh, whatever is cached or has failed."""
    library = TensorRT(options.device)
    if not find_spec('onnx'):
        raise UnavailableError("TensorRT needs the package onnx. Run `pip install '.[tensorrt]'`.")
    precision = choose_precision(bundle, options.precision, ('int8', 'fp16'))
    reference = Reference(bundle)
    request = _Request(
        bundle, options, library, reference, precision, graph_in(reference, precision)
    )
    fields = {
        'format': CACHE_FORMAT,
        'graph': digest(request.graph),
        'workspace_mib': options.workspace_mib,
        'optimization_level': builder.OPTIMIZATION_LEVEL,
        **library.identity(),
    }
    # Read before anything is written, so that a cache on a read-only disk serves too.
    if not force and (backend := request.load_cached(Entry(engine_folder(options), fields))):
        return backend
    try:
        return request.renew(Entry(writable_folder(engine_folder(options)), fields), force)
    except OSError as error:
        raise TransientError(
            f'Cannot build an engine ({error}). Check the free space and rights of that folder.'
        ) from error


@dataclass(frozen=True)
class _Request:
    bundle: Bundle
    options: BackendOptions
    library: TensorRT
    reference: Reference
    precision: str
    graph: bytes

    def load_cached(self, entry: Entry) -> TensorRTBackend | None:
        try:
            return self._load(entry)
        except (UnfitPlanError, DisagreementError):
            return None

    def renew(self, entry: Entry, force: bool) -> TensorRTBackend:
        waiting = f'Waiting for another process to build {self.bundle.name}'
        with locked(entry.path('lock'), self.options, waiting):
            if not force:
                if backend := self.load_cached(entry):
                    return backend
                entry.raise_past_failure()
                if entry.path('json').exists():
                    log.warning('The cached engine does not fit this system. Rebuilding once.')
            entry.forget_failure()
            self._build_with_retries(entry)
            try:
                return self._load(entry)
            except (UnfitPlanError, DisagreementError) as error:
                entry.discard()
                entry.record_failure(str(error), doubtful=True)  # it did pass in the child
                raise

    def _load(self, entry: Entry) -> TensorRTBackend:
        plan = entry.read()
        if plan is None:
            raise UnfitPlanError(f'The engine in {entry.folder} is damaged. Check that disk.')
        mapped = self.options.mapped_memory
        return TensorRTBackend(self.library, plan, self.reference, self.precision, mapped)

    def _build_with_retries(self, entry: Entry) -> None:
        # Imported here because a start from the cache has no use for them.
        from roadsight_core.graph.index import parse_graph
        from roadsight_core.graph.rules import check_graph

        check_graph(parse_graph(self.graph))
        for pause in (*RETRY_PAUSES_S, None):
            try:
                return self._build(entry)
            except _CrashError as error:
                entry.record_failure(str(error), doubtful=True)
                raise
            except TransientError as error:
                if pause is None:
                    raise
                self.options.report(f'{error} Trying again in {pause:.0f} s.')
                self.options.pause(pause)
        return None

    def _build(self, entry: Entry) -> None:
        # Two builds would share the memory, and spoil each other's timing of kernels.
        machine_lock = Path(tempfile.gettempdir()) / 'roadsight-build.lock'
        with locked(machine_lock, self.options, "Waiting for another model's engine build"):
            entry.discard()
            folder = entry.path('job')
            try:
                folder.mkdir()
                (folder / builder.JOB_GRAPH).write_bytes(self.graph)
                job = {
                    'model': str(self.bundle.folder.absolute()),
                    'precision': self.precision,
                    'device': self.options.device,
                    'fields': entry.fields,
                }
                (folder / builder.JOB_FILE).write_text(json.dumps(job))
                status = self._run_child(folder)
                if not entry.path('json').exists():  # a crash at exit spoils no verified engine
                    raise self._failure(entry, status)
            except BaseException:
                entry.discard()
                raise
            shutil.rmtree(folder)

    def _run_child(self, folder: Path) -> int:
        search_path = os.pathsep.join(str(Path(item).absolute()) for item in sys.path)
        with (
            (folder / 'output').open('wb') as output,
            subprocess.Popen(
                [sys.executable, '-m', builder.__name__, str(folder)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=os.environ | {'PYTHONPATH': search_path},
                start_new_session=True,  # Ctrl-C is for the parent, which then ends the child
            ) as child,
        ):
            try:
                doing = f'Building the {self.precision} TensorRT engine of {self.bundle.name}'
                for _ in ticks(self.options, doing):
                    if child.poll() is not None:
                        return child.returncode
            finally:
                child.kill()
        raise _CrashError(
            self.library.explain(
                f'The build took over {self.options.build_timeout_s:.0f} s. Close other programs, '
                'then run `roadsight build --force` with a longer --timeout.'
            )
        )

    def _failure(self, entry: Entry, status: int) -> RoadsightError:
        """Work out why the child published nothing, and record it if it would happen again."""
        folder = entry.path('job')
        if status in (-signal.SIGKILL, -signal.SIGTERM):
            return TransientError(
                self.library.explain(
                    'The build probably ran out of memory. Close other programs or add swap, '
                    'then run `roadsight build`.'
                )
            )
        try:
            kind, message = json.loads((folder / builder.JOB_FAILURE).read_bytes())
        except (OSError, ValueError):
            last_words = (folder / 'output').read_text(errors='replace').split()[-40:]
            return _CrashError(
                self.library.explain(
                    f'The build crashed with status {status} ({" ".join(last_words)}). '
                    'Try precision fp32, and send us the report of `roadsight doctor`.'
                )
            )
        lasting = (builder.BuildError, DisagreementError, UnfitPlanError)
        for known in (*lasting, TransientError, UnavailableError):
            if kind == known.__name__:
                if known in lasting:
                    entry.record_failure(message)
                return known(message)
        return _CrashError(message)  # a lost device, say: the child's context, not this process's
