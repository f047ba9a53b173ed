"""A thread that always works on the newest item."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar('Item')

STOP_TIMEOUT = 5.0  # a frame that hangs on the GPU must not hang the exit as well


class NewestWorker(Generic[Item]):
    """Holds at most one waiting item, so that no queue and no lag can build up."""

    def __init__(self, name: str, work: Callable[[Item], None]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._waiting: Item | None = None
        self._busy_since: float | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def offer(self, item: Item | None) -> bool:
        """Hand an item over, and tell whether it pushed out one that was still waiting."""
        with self._changed:
            pushed_out, self._waiting = self._waiting, item
            self._changed.notify()
        return pushed_out is not None

    @property
    def busy_for(self) -> float:
        """Seconds spent on the present item."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def stop(self) -> bool:
        """Finish the present item and end. Tell whether that happened in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(STOP_TIMEOUT)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
                item, self._waiting = self._waiting, None
                if self._stopping or item is None:
                    return
            self._busy_since = time.monotonic()
            self._work(item)
            self._busy_since = item = None
