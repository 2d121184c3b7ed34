"""Running users' code."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from symverify.errors import InputError, OutOfBudget

# Standard output, `sys.path`, the random generators and a module's own state are shared by all
# threads, so users' code runs in one at a time.
TURN = threading.RLock()


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Run a user's code, keeping its printing off standard output and its errors brief."""
    try:
        with TURN, redirect_stdout(sys.stderr):
            yield
    except (InputError, OutOfBudget):
        raise
    except (Exception, SystemExit) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{doing} raised {type(error).__name__}: {cause}") from None
