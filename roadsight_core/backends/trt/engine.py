"""Load a plan, and use it only once it has reproduced the model's reference."""

from functools import partial
from typing import Any

import numpy as np

from roadsight_core.backends.base import Backend, TransientError, layout, require_finite
from roadsight_core.backends.cuda.runner import Runner
from roadsight_core.backends.trt.library import TensorRT
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.agreement import Figure
from roadsight_core.graph.verify import DisagreementError, Reference
from roadsight_core.images import Array


class UnfitPlanError(RoadsightError):
    """A plan is for another system or another graph."""


class TensorRTBackend(Backend):
    name = 'tensorrt'

    def __init__(
        self, library: TensorRT, plan: bytes, reference: Reference, precision: str, mapped: bool
    ) -> None:
        self.precision, self.device = precision, library.device.name
        self._library, self._reference = library, reference
        inputs, outputs = reference.inputs(), reference.outputs()
        with library.device.current():
            engine = _Engine(library, plan, inputs, outputs)
        mapped = mapped and library.device.shares_memory
        self.runner = Runner(library.device, engine, inputs, outputs, mapped)
        try:
            self.figures = self.verify()
        except BaseException:
            self.close()
            raise

    def verify(self) -> list[Figure]:
        """Check the path that frames take against the reference."""
        try:
            return self._reference.verify(partial(self.runner.run, junk=True), self.precision)
        except DisagreementError as error:
            raise DisagreementError(self._library.explain(str(error))) from None

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        return require_finite(self.runner.run(inputs), self.precision)

    def close(self) -> None:
        self.runner.close()


class _Engine:
    """TensorRT's objects, as a program for the runner."""

    def __init__(
        self, library: TensorRT, plan: bytes, inputs: dict[str, Array], outputs: dict[str, Array]
    ) -> None:
        self._library = library
        self._context: Any = None
        self._engine: Any = None
        self._runtime = library.start(library.module.Runtime)
        try:
            self._engine = self._runtime.deserialize_cuda_engine(plan)
            if self._engine is None:
                raise library.failure('The engine does not fit this system.', UnfitPlanError)
            if self._tensors() != (layout(inputs), layout(outputs)):
                raise UnfitPlanError("The engine's inputs and outputs are not the model's.")
            self._context = self._engine.create_execution_context()
            if self._context is None:
                message = 'TensorRT got no working memory. Close other programs.'
                raise library.failure(message, TransientError)
        except BaseException:
            self.release()
            raise

    def bind(self, addresses: dict[str, int]) -> None:
        for name, address in addresses.items():
            if not self._context.set_tensor_address(name, address):
                raise self._library.failure(
                    f"Internal error in set_tensor_address('{name}'); please report it."
                )

    def enqueue(self, stream: int) -> None:
        if not self._context.execute_async_v3(stream):
            raise self._library.failure(
                'TensorRT did not run the frame. Send us the report of `roadsight doctor`.'
            )

    def release(self) -> None:
        self._context = None  # the order matters
        self._engine = None
        self._runtime = None

    def _tensors(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the layouts of the inputs and outputs; None where a plain buffer will not do."""
        trt, engine = self._library.module, self._engine
        inputs: dict[str, Any] = {}
        outputs: dict[str, Any] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            plain = (
                engine.get_tensor_format(name) == trt.TensorFormat.LINEAR
                and engine.get_tensor_location(name) == trt.TensorLocation.DEVICE
            )
            dtype = np.dtype(trt.nptype(engine.get_tensor_dtype(name)))
            side = inputs if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT else outputs
            side[name] = (tuple(engine.get_tensor_shape(name)), dtype.str) if plain else None
        return inputs, outputs
