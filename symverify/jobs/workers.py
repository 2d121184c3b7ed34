"""Spreading independent tasks over an executor or the machine's cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def started(
    tasks: Sequence[Callable[[], T]], executor: Executor | None, *, worth_processes: bool
) -> Iterator[Sequence[Callable[[], T]]]:
    """For each task, a function that waits for its result. Leaving stops the tasks that remain."""
    if executor is None and not worth_processes:
        yield tasks
        return
    with ExitStack() as stack:
        if executor is None:
            import loky

            pool = loky.ProcessPoolExecutor(min(len(tasks), loky.cpu_count()), env=_ONE_THREAD)
            stack.callback(pool.shutdown, kill_workers=True)
        futures = [(executor or pool).submit(task) for task in tasks]
        for future in futures:
            stack.callback(future.cancel)
        yield [future.result for future in futures]
