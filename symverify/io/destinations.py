"""Where new versions of some files go, and a rehearsal of writing them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from symverify.errors import InputError, listing
from symverify.io import shards
from symverify.io.files import PathLike, read_bytes, require_writable, write_atomically
from symverify.io.rewriting import FORMATS, Originals, format_named


@dataclass(frozen=True)
class Destination:
    """The new `files`, all in one folder, and the bytes of those that are only `copied` there."""

    files: tuple[Path, ...]
    copied: Mapping[Path, bytes]

    @property
    def folder(self) -> Path:
        return self.files[0].parent

    def write(self, contents: Sequence[bytes], folder: Path | None = None) -> None:
        for path, data in (*self.copied.items(), *zip(self.files, contents)):
            write_atomically(folder / path.name if folder else path, data)

    @contextmanager
    def draft(self, contents: Sequence[bytes]) -> Iterator[list[Path]]:
        """What to read in order to see the result, in a folder that lasts as long as the block."""
        with TemporaryDirectory(prefix="symverify-") as name:
            self.write(contents, folder := Path(name))
            yield [folder] if self.copied else [folder / file.name for file in self.files]


def destination_for(
    output: Path, originals: Originals | None, inputs: Sequence[PathLike]
) -> Destination:
    """`output` is a file, or a folder if one file is not enough. It is checked before any long work."""
    is_file = output.suffix.lower() in FORMATS
    if originals and (originals.needs_folder or not (output.suffix or is_file)):
        if is_file:
            names = listing(own.name for own in (*originals.files, originals.config) if own)
            raise InputError(f"{output}: the result is {names}, so name a folder for them.")
        found = _in_folder(output, originals)
    else:
        _require_like(output, originals)
        found = Destination((output,), {})
    for path in (*found.files, *found.copied):
        require_writable(path, tuple(inputs))
    return found


def _require_like(output: Path, originals: Originals | None) -> None:
    if originals is None:
        format_named(output)
    elif FORMATS.get(output.suffix.lower()) != format_named(file := originals.files[0]):
        raise InputError(
            f"{output}: the result has the input's layout, so its name must end in {file.suffix}."
        )
    if config := shards.config_beside(output, False):
        raise InputError(f"{output} would be read with {config}. Choose another name or folder.")


def _in_folder(folder: Path, originals: Originals) -> Destination:
    """Any other file there could change how the folder is read."""
    config = originals.config
    found = Destination(
        tuple(folder / file.name for file in originals.files),
        {folder / config.name: read_bytes(config)} if config else {},
    )
    if folder.exists() and not (
        folder.is_dir() and set(folder.iterdir()) <= {*found.files, *found.copied}
    ):
        raise InputError(f"{folder} already holds something else. Name a new folder.")
    return found
