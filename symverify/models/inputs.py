"""The content of an input, in which a model or an executor that symverify saved is built again."""

from pathlib import Path
from typing import Any

from symverify.io.files import Source
from symverify.io.formats import Saved, TextReaders, read_values


def read_input(
    path: Path, *, with_config: bool = True, text: TextReaders | None = None
) -> tuple[Any, tuple[Source, ...]]:
    """The content of a file, a folder or an index of shards, and every file that was read."""
    content, sources = read_values(path, with_config=with_config, text=text)
    if not isinstance(content, Saved):
        return content, sources
    from symverify.learned.executor_files import executor_from
    from symverify.learned.model import model_from

    build = executor_from if "images" in content.arrays else model_from
    return build(content.arrays, content.metadata), sources
