"""The child process that builds, verifies and publishes one engine.

A build can take minutes, crash or be killed for its memory, and none of that may end a node.
"""

import json
import os
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from roadsight_core.backends.base import TransientError
from roadsight_core.backends.trt.cache import Entry
from roadsight_core.backends.trt.engine import TensorRTBackend
from roadsight_core.backends.trt.library import TensorRT
from roadsight_core.bundle import open_bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.verify import Reference

JOB_FILE, JOB_GRAPH, JOB_FAILURE = 'job.json', 'model.onnx', 'failure.json'
OPTIMIZATION_LEVEL = 3
_REPORT = 'send us the report of `roadsight doctor --backend tensorrt`'


class BuildError(RoadsightError):
    """TensorRT cannot parse or compile the graph, and would not the next time either."""


def build_plan(library: TensorRT, graph: bytes, workspace_mib: int) -> bytes:
    trt = library.module
    builder = library.start(trt.Builder)
    # The flag's number differs between versions, and from 11 on every network is strongly typed.
    typed = getattr(trt.NetworkDefinitionCreationFlag, 'STRONGLY_TYPED', None)
    network = builder.create_network(0 if typed is None else 1 << int(typed))
    if network is None:
        raise library.failure(f'TensorRT made no network. Please {_REPORT}.')
    try:
        parser = trt.OnnxParser(network, library.logger)  # holds the weights until the end
    except TypeError as error:
        raise library.failure(f'TensorRT made no ONNX parser. Please {_REPORT}.') from error
    if not parser.parse(graph):
        errors = (parser.get_error(number) for number in range(parser.num_errors))
        faults = '; '.join(f"{e.node_operator()} '{e.node_name()}': {e.desc()}" for e in errors)
        raise library.failure(
            f'TensorRT cannot parse the graph ({" ".join(faults.split())}). Please {_REPORT}.',
            BuildError,
        )
    config = builder.create_builder_config()
    if config is None:
        raise library.failure(f'TensorRT made no builder settings. Please {_REPORT}.')
    config.builder_optimization_level = OPTIMIZATION_LEVEL
    config.max_aux_streams = 0
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, workspace_mib << 20)
    config.clear_flag(trt.BuilderFlag.TF32)  # it would round what the graph keeps in FP32
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        node = re.search(r'implementation for node (\S+)', ' '.join(library.log.lines()))
        raise library.failure(
            f'TensorRT could not compile {node[1].rstrip(".") if node else "the graph"}. '
            f'Raise the workspace limit or try precision fp32, and {_REPORT}.',
            BuildError,
        )
    return bytes(plan)


def _build(folder: Path, job: dict[str, Any]) -> None:
    library = TensorRT(job['device'])
    entry = Entry(folder.parent, job['fields'])
    reference = Reference(open_bundle(Path(job['model'])))
    with library.device.current():
        plan = build_plan(library, (folder / JOB_GRAPH).read_bytes(), entry.fields['workspace_mib'])
    backend = TensorRTBackend(library, plan, reference, job['precision'], mapped=False)
    backend.close()
    try:
        entry.publish(plan, [str(figure) for figure in backend.figures])
    except OSError as error:
        raise TransientError(
            f'Cannot write to {entry.folder}: {error.strerror}. Free some space there, or set '
            'ROADSIGHT_CACHE to another folder.'
        ) from error


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # the parent holds the other end, and never writes
    os._exit(1)


def main(folder: Path) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(OSError):  # if memory runs out, the kernel should take this and not a node
        Path('/proc/self/oom_score_adj').write_text('1000')
    try:
        try:
            _build(folder, json.loads((folder / JOB_FILE).read_bytes()))
        except MemoryError as error:
            raise TransientError('The build ran out of memory. Close other programs.') from error
    except RoadsightError as error:
        (folder / JOB_FAILURE).write_text(json.dumps([type(error).__name__, str(error)]))
        sys.exit(1)


if __name__ == '__main__':
    main(Path(sys.argv[1]))
