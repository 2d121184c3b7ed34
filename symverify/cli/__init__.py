"""The command line: thin commands over the public API. Heavy imports wait until a command runs."""

import gc
import os
import sys
import traceback

from symverify.cli.streams import emit
from symverify.errors import Inconsistent, InputError, printable
from symverify.spelling import speaking

_INTERRUPTED = 130  # what Typer makes of Ctrl-C
_FAULT = 70  # an internal error, in sysexits.h


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status."""
    from symverify.cli.app import app

    try:
        with speaking("command"):
            app(arguments, prog_name="symverify")
    except SystemExit as done:
        if done.code == _INTERRUPTED:
            return _fail("stopped", "interrupted. No file was left half written.", _INTERRUPTED)
        return int(done.code or 0)
    except InputError as error:
        return _fail("error", error, 2)
    except Inconsistent as error:
        traceback.print_exc()
        return _fail("fault", f"{error} This is a fault in symverify. Please report it.", _FAULT)
    except MemoryError:
        return _fail("unknown", "the machine ran out of memory.", 3)
    except OSError as error:
        return _fail("error", f"{error.filename or 'writing output'}: {error.strerror}.", 2)
    return 0


def main() -> None:
    # Idle BLAS threads would spin, and the collector would rescan every imported module.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(500_000, 20, 20)
    status = run()
    gc.freeze()
    sys.exit(status)


def _fail(label: str, reason: object, status: int) -> int:
    text = ("\n" + " " * (len(label) + 2)).join(map(printable, str(reason).split("\n")))
    emit(sys.stderr, f"{label}: {text}\n")
    return status
