"""The interface that every back end shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from roadsight_core.images import Array


@dataclass(frozen=True)
class BackendOptions:
    """How to run a graph."""

    backend: str = 'auto'
    precision: str = 'auto'
    threads: int = 0  # 0: one for each core that this process may use
    progress: Callable[[str], None] | None = None  # told what a slow start is doing


class Backend(ABC):
    """Runs one static graph. The caller owns the arrays that it gets."""

    name: str
    precision: str

    @abstractmethod
    def run(self, inputs: dict[str, Array]) -> dict[str, Array]: ...

    @abstractmethod
    def close(self) -> None: ...
