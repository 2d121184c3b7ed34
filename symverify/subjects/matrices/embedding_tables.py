"""Reading a table with a vector for each element of a group, and which row is whose."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from symverify.algebra.characters.actions import coset_actions
from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import Images
from symverify.algebra.presentations.multiplication import generating_set, identity_of
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.algebra.words.parser import WordParser
from symverify.budget import Meter
from symverify.errors import Incomplete, InputError, blaming, count, listing
from symverify.io.arrays import as_array, require_in_range
from symverify.io.checkpoints import select
from symverify.io.contents import without_bookkeeping
from symverify.io.files import Source, as_text, read_bytes
from symverify.io.formats import read_values
from symverify.io.vector_tables import VECTOR_READERS
from symverify.operators.read import paths_in
from symverify.spelling import option
from symverify.subjects.matrices.norms import Matrices
from symverify.subjects.matrices.settings import MatrixSettings
from symverify.subjects.permutations.multiplication_tables import (
    EXTENSIONS,
    read_multiplication_table,
)
from symverify.subjects.permutations.specification import read_presentation

_COSETS = 2**17
_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Embedded:
    """`moves[s, g]` is the row of `vectors` for g and then the generator s. Row 0 is the identity's.

    `order` says how the input's rows were taken for elements.
    """

    vectors: Matrices
    names: tuple[str, ...]
    moves: Images
    order: str
    left_out: list[str]
    sources: tuple[Source, ...]


@dataclass(frozen=True, eq=False)
class _Elements:
    """Numbered from the identity. `numbers` gives None for a label that is no element's.

    `usual` labels the rows of a bare table, in the way that `order` says, if the group fixes one.
    """

    names: tuple[str, ...]
    moves: Images
    numbers: Callable[[Sequence[str]], list[int | None]]
    usual: Sequence[str] = ()
    order: str = ""


def read_embedded(given: Any, group: Any, options: MatrixSettings, meter: Meter) -> Embedded:
    if group is None:
        raise InputError(f"{option('embeddings')} needs the group. Add {option('presentation')}.")
    paths, sources = paths_in(given), tuple[Source, ...]()
    if paths[1:]:
        raise InputError(
            f"{option('embeddings')} takes one table, not {count(len(paths), 'file')}."
        )
    with blaming(paths[0] if paths else "the table"):
        if paths:
            given, sources = read_values(paths[0], with_config=False, text=VECTOR_READERS)
        vectors, labels = _vectors(given, options)
    elements = _elements(group, len(vectors), meter)
    size = elements.moves.shape[1]
    if options.elements:
        if labels:
            raise InputError(f"the rows have names already. Leave out {option('elements')}.")
        labels = _given_labels(options.elements, len(vectors))
    if labels:
        order = f"the rows as they are named ({listing(labels, _SHOWN)})"
    elif elements.usual:
        labels, order = list(elements.usual), f"rows 0 to {size - 1} as {elements.order}"
    else:
        raise InputError(
            "nothing says which element each row stands for. Name the rows by words or permutations "
            f"with {option('elements')}, or give the group as a multiplication table."
        )
    rows: dict[int, int] = {}
    for row, number in enumerate(elements.numbers(labels)):
        if number is not None and rows.setdefault(number, row) != row:
            raise InputError(f"the rows {labels[rows[number]]} and {labels[row]} are one element.")
    is_named, used = order.startswith("the rows"), set(rows.values())
    extra = [
        labels[row] if is_named and row < len(labels) else str(row)
        for row in range(len(vectors))
        if row not in used
    ]
    if len(rows) < size:
        unread = f" These name none: {listing(extra)}." if extra else ""
        raise InputError(
            f"there are rows for only {len(rows):,} of {count(size, 'element')}.{unread}"
        )
    chosen = vectors[[rows[number] for number in range(size)]]
    require_in_range(chosen, lambda value, g, _: f"row {rows[g]} of the table has {value}")
    return Embedded(chosen, elements.names, elements.moves, order, extra, sources)


def _given_labels(given: Sequence[str], rows: int) -> list[str]:
    labels = list(given)
    if len(given) == 1 and rows > 1:
        with blaming(given[0]):
            labels = [line.strip() for line in as_text(read_bytes(Path(given[0]))).splitlines()]
    if len(labels) > rows:
        raise InputError(
            f"{option('elements')} has {count(len(labels), 'name')} for {count(rows, 'row')}."
        )
    return labels


def _vectors(value: Any, options: MatrixSettings) -> tuple[Matrices, list[str]]:
    value = value.state_dict() if hasattr(value, "state_dict") else value
    if options.key:
        value = select(value, options.key)
    labels: list[str] = []
    if isinstance(value, Mapping):
        items = without_bookkeeping(value)
        if len(items) > 1 and not any(isinstance(item, Mapping) for item in items.values()):
            rows = [as_array(item, may_be_complex=True).values for item in items.values()]
            if all(row.ndim == 1 for row in rows):
                labels, items = list(map(str, items)), {"rows": rows}
        if len(items) != 1:
            raise InputError(f"it holds {listing(items)}. Choose the table with {option('key')}.")
        (value,) = items.values()
    values = as_array(value, may_be_complex=True).values
    if values.ndim != 2 or not values.size:
        raise InputError(f"the shape {values.shape} is not that of a table of vectors.")
    if options.axis is not None:
        if labels or not -2 <= options.axis < 2:
            raise InputError(f"{option('axis', options.axis)} does not fit this table.")
        values = np.moveaxis(values, options.axis, 0)
    return values.astype(complex if np.iscomplexobj(values) else float), labels


def _elements(group: Any, rows: int, meter: Meter) -> _Elements:
    written = read_presentation(group, meter=meter)
    if written.is_monoid:
        raise InputError(f"{option('embeddings')} needs a group, and this is a monoid.")
    is_text = isinstance(group, str | os.PathLike)
    if isinstance(group, Presentation) or (
        is_text and not os.fspath(group).lower().endswith(EXTENSIONS)
    ):
        return _presented(written, rows, meter)
    table, labels = read_multiplication_table(Path(group) if is_text else group)
    _require_rows(len(table), rows)
    one = identity_of(table) or 0
    swap = np.arange(len(table))
    swap[[0, one]] = one, 0
    generators, number = generating_set(table, one) or [one], dict(zip(labels, swap.tolist()))
    return _Elements(
        tuple(labels[g] for g in generators),
        swap[table[swap][:, generators].T],
        lambda given: list(map(number.get, given)),
        labels,
        "the multiplication table's elements, in its order",
    )


def _require_rows(order: int, rows: int) -> None:
    if order > rows:
        raise InputError(
            f"the table has {count(rows, 'row')}, and the group has {count(order, 'element')}. "
            f"If its vectors are columns, add {option('axis', 1)}."
        )


def _faithful(written: Presentation, meter: Meter) -> Action:
    if written.standard:
        return written.standard.select(written.generators)
    for found in coset_actions(normalise(written, meter), _COSETS, meter):
        action = Action(written.generators, found.images)
        if found.is_whole and action.satisfies(written.relations, meter):
            return action
    raise Incomplete("the group's elements could not be listed. It may be infinite.")


def _presented(written: Presentation, rows: int, meter: Meter) -> _Elements:
    action = _faithful(written, meter)
    order = generate(action.images, meter).order
    _require_rows(order, rows)
    meter.reserve(16 * order * action.degree, "listing the elements")
    found, moves = [np.arange(action.degree)], []
    number = {found[0].tobytes(): 0}
    for element in found:
        for after in action.images[:, element].astype(np.intp):
            moves.append(number.setdefault(after.tobytes(), len(number)))
            found += [after] * (len(found) < len(number))
    names, is_cyclic = action.names, len(action.names) == 1
    powers = {str(power): power for power in range(order)}
    parser = WordParser(dict(zip(names, names)), action.degree if written.standard else None)

    def of_word(label: str) -> int | None:
        with suppress(InputError):
            if "=" not in label:
                word = parser.claim(label)[0].left
                return number.get(action.evaluate(word, meter).astype(np.intp).tobytes())
        return None

    def numbers(labels: Sequence[str]) -> list[int | None]:
        return list(map(powers.get if is_cyclic and "0" in labels else of_word, labels))

    usual = list(powers) if is_cyclic else []
    table = np.reshape(moves, (order, -1)).T
    return _Elements(names, table, numbers, usual, f"{names[0]}^0 to {names[0]}^{order - 1}")
