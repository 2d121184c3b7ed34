"""Spreading independent tasks over an executor or the machine's cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_WATCH_SECONDS = 0.2


def _end_with(parent: int) -> None:
    """End this worker when `parent` does, even if that is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _leaving_on_sigterm() -> Iterator[None]:
    """Unwind on SIGTERM, so that the pool is shut down. A caller's own handler is left alone."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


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

            pool = loky.ProcessPoolExecutor(
                min(len(tasks), loky.cpu_count()),
                initializer=_end_with,
                initargs=(os.getpid(),),
                env=_ONE_THREAD,
            )
            stack.enter_context(_leaving_on_sigterm())
            stack.callback(pool.shutdown, kill_workers=True)
        futures = [(executor or pool).submit(task) for task in tasks]
        if executor:  # our own pool is shut down instead, which fails on cancelled tasks
            for future in futures:
                stack.callback(future.cancel)
        yield [future.result for future in futures]
