"""Writing to standard output and standard error."""

import os
from typing import TextIO


def emit(stream: TextIO, text: str) -> None:
    """Write `text`. A reader that has gone, as `head` does, changes no file and no status."""
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
