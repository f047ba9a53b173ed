"""Read, decode, infer and write at the same time, keeping every frame and their order."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

MAX_WORKERS = 16  # beyond this, Python's own share of a frame is the limit

Item = TypeVar('Item')
Done = TypeVar('Done')


def in_order(
    work: Callable[[Item], Done], items: Iterator[Item], workers: int
) -> Generator[Done, None, None]:
    """Yield `work(item)` for each item, a bounded number ahead of the caller.

    One thread draws the items and `workers` threads work on them.
    """
    pool = ThreadPoolExecutor(min(workers, MAX_WORKERS), 'roadsight-work')
    reader = ThreadPoolExecutor(1, 'roadsight-read')

    def start_next() -> Future[Done] | None:
        for item in items:
            return pool.submit(work, item)
        return None

    try:
        ahead = deque(reader.submit(start_next) for _ in range(2 * min(workers, MAX_WORKERS)))
        while (job := ahead.popleft().result()) is not None:
            ahead.append(reader.submit(start_next))
            yield job.result()
    finally:
        reader.shutdown(cancel_futures=True)
        pool.shutdown(cancel_futures=True)
