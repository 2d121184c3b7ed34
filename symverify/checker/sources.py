"""Confirming that a report's operators are the ones in given files."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .emitted import AGREEMENT, Emitted, compare_emitted
from .file_contents import content_of
from .file_operators import Found, common_dtype, operators_in
from .ledger import MALFORMED, Ledger, Skipped, how_many, need
from .scope import listed
from .subject import Subject, dense
from .tensors import Tensor

_UNREADABLE = (Skipped, *MALFORMED, SyntaxError, RuntimeError, EOFError)
_READING = ("key", "axis", "orientation", "controller", "logits", "constraint", "names")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A file that this checker cannot read says nothing against the report."""
    try:
        yield
    except (*_UNREADABLE, zipfile.BadZipFile, zlib.error) as error:
        cause = error if isinstance(error, Skipped) else f"it cannot be read here ({error!r})"
        raise Skipped(f"only the SHA-256 of {path.name} was compared: {cause}") from None


def check_sources(subject: Subject, files: Sequence[Path], ledger: Ledger) -> str:
    """Compare names, order, count, format and values. Returns what was confirmed, in words."""
    contents = [path.read_bytes() for path in files]
    digests = [hashlib.sha256(data).hexdigest() for data in contents]
    inputs = [source["sha256"] for source in subject.report["inputs"]]
    if subject.is_module:
        need(set(digests) <= set(inputs), "it is about other files")
        raise Skipped("only their SHA-256 was compared: this checker never runs a module's code")
    if subject.has_given_machine and len(inputs) > 1:  # the machine's file follows the network's
        if digests == inputs:
            ledger.skipped.append(
                f"only the SHA-256 of the machine's {files[-1].name} was compared"
            )
            files, digests = files[:1], digests[:1]
        inputs = inputs[:1]
        ledger.aside.add("inputs")
    need(digests == inputs, "it is about other files")
    names: list[str] = []
    operators: list[Found] = []
    ends: dict[str, Tensor] = {}
    for path, data in zip(files, contents):
        with reading(path):
            part, ends = operators_in(content_of(path.suffix.lower(), data), subject.settings)
        names += _names_of(part, path.stem if len(files) > 1 else None)
        operators += part
    renamed = subject.settings["names"]
    if subject.has_given_machine and not renamed:  # the machine may have named the tokens
        renamed = list(subject.images)
        ledger.aside.add("operators[].name")
    if renamed:
        need(len(renamed) == len(names), f"they hold {how_many(len(names), 'operator')}")
        names = renamed
    need(len(set(names)) == len(names), "two operators there have one name")

    dtype = common_dtype(found.dtype for found in operators)
    kept = _kept(subject, dict(zip(names, operators)), ledger)
    need(dtype == subject.report["stored"]["dtype"], f"their format is {dtype}")
    subject.in_files.extend(found.value for found in kept.values())
    for (name, found), stored in zip(kept.items(), subject.stored):
        ledger.tick()
        if isinstance(found.value, Emitted):
            if found.value.error and "matmul_precision" in subject.settings:
                raise Skipped("the network may have run with products narrower than float32")
            compare_emitted(found.value, stored, name)
        elif isinstance(found.value, tuple):
            value = list(found.value) if subject.exact else dense(found.value)
            need(value == stored, f"{name} differs there")
        else:
            need(found.value == stored, f"{name} differs there")
    _compare_ends(subject, ends)
    return _how_read(subject, files, operators)


def _names_of(found: list[Found], stem: str | None) -> list[str]:
    """Operators without names are numbered, or called after their file if there are several."""
    numbered = [f"op{number}" for number in range(1, len(found) + 1)]
    names = [number if f.name is None else f.name for f, number in zip(found, numbered)]
    if stem is None or names != numbered:
        return names
    return [stem] if len(names) == 1 else [stem + name.replace("op", "_") for name in names]


def _kept(subject: Subject, held: dict[str, Found], ledger: Ledger) -> dict[str, Found]:
    """The operators that the report must be about, in order."""
    specification, own = subject.report["specification"], subject.names
    # A report without `left_out` records neither `--bind`'s leavings nor `--names`.
    if "left_out" not in specification and own and own != list(held):
        if specification["binding"] and set(own) < set(held):
            extra = listed(name for name in held if name not in subject.images)
            ledger.skipped.append(f"the files also hold {extra}, which the report does not mention")
            held = {name: found for name, found in held.items() if name in subject.images}
        elif specification["binding"] and len(own) < len(held):
            raise Skipped(f"they hold {listed(held)}, and the report does not say which it took")
        elif len(own) == len(held):
            ledger.skipped.append(f"the files call the operators {listed(held)}")
            held = dict(zip(own, held.values()))
    left_out = specification.get("left_out", [])
    kept = {name: found for name, found in held.items() if name not in left_out}
    need(len(kept) + len(left_out) == len(held), "what it leaves out is not in them")
    need(
        len(kept) == len(subject.stored),
        f"they hold {how_many(len(held), 'operator')} ({listed(held)})",
    )
    need(not own or own == list(kept), f"their operators are {listed(kept)}, in that order")
    return kept


def _compare_ends(subject: Subject, ends: dict[str, Tensor]) -> None:
    need(ends.keys() == subject.ends.keys(), "they hold another kind of network")
    for name, tensor in ends.items():
        need(list(tensor.values()) == subject.ends[name], f"the {name} differs there")


def _how_read(subject: Subject, files: Sequence[Path], operators: list[Found]) -> str:
    text = f"the operators are those of {listed(path.name for path in files)}"
    if any(isinstance(found.value, Emitted) for found in operators):
        text += f", recomputed to within {AGREEMENT:g}"
    settings = subject.settings
    chosen = [key for key in _READING if key in settings.used and subject.departs(key)]
    how = ", ".join(f"{key} {settings[key]!r}"[:200] for key in chosen)
    return f"{text}, read with {how}" if how else text
