"""Reading operators from files and from Python objects."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from symverify.algebra.words.action import Action
from symverify.errors import InputError, blaming, listing
from symverify.io.arrays import Unordered
from symverify.io.checkpoints import is_glob, select
from symverify.io.contents import (
    narrowed,
    require_no_settings,
    weight_names,
    without_bookkeeping,
)
from symverify.io.conventions import require_orientation
from symverify.io.labels import default_names
from symverify.io.matrix_texts import MATRIX_READERS, with_complex
from symverify.io.numbering import require_one_numbering
from symverify.models.inputs import read_input
from symverify.operators.operator_set import OperatorSet
from symverify.operators.shapes import from_action, interpret, joined
from symverify.operators.stacks import stack_in
from symverify.settings import Reading
from symverify.spelling import option

_APPLIES = {
    "orientation": "is for matrices and plain image lists",
    "controller": "is for bare weights",
    "model": "is for bare weights",
    "constraint": "follows logits or a controller",
    "logits": "is for matrices that are not yet operators",
    "key": "is for a file that holds several items",
    "axis": "is for a stack of matrices",
}


def paths_in(source: Any) -> list[Path]:
    """The files that `source` names; none if it holds operators itself."""
    items = source if isinstance(source, list | tuple) else [source]
    named = all(
        isinstance(item, os.PathLike)
        or (isinstance(item, str) and (not item.startswith("(") or Path(item[:255]).exists()))
        for item in items
    )
    return [Path(item) for item in items] if named else []


def read_operators(source: Any, options: Reading) -> OperatorSet:
    """Read a path or several, a module, a tensor, an array, a mapping or a list of operators."""
    if paths := paths_in(source):
        parts = [_from_file(path, options, several=len(paths) > 1) for path in paths]
        require_one_numbering({part.title: part.numberings for part in parts})
        operators = joined(parts)
    else:
        operators = _from_value(source, options, None)
    return renamed(operators, options)


def renamed(operators: OperatorSet, options: Reading) -> OperatorSet:
    """`operators` under the names that `options` give, if any."""
    if not options.names:
        return operators
    with blaming(f"{option('names')}"):
        return replace(operators, names=tuple(options.names)).using(names=list(options.names))


def require_used(settings: Reading, read: Sequence[OperatorSet], others: Sequence[Any]) -> None:
    """Refuse a setting that nothing took. The orientation also applies to lists in `others`."""
    unused = settings.asked.difference(*(operators.used for operators in read))
    if any(map(_holds_a_list, others)):
        unused.discard("orientation")
    if unused:
        reasons = (f"{option(name)} {_APPLIES[name]}" for name in sorted(unused))
        raise InputError(
            f"{listing(map(option, sorted(unused)))} would have no effect on {read[0].title}: "
            f"{'; '.join(reasons)}."
        )


def _holds_a_list(given: Any) -> bool:
    if isinstance(given, str):
        plain = not re.match(r"\s*[A-Za-z]\w*\(\s*\[", given)  # as `PermList([...])` is not
        return plain and bool(re.search(r"\[\s*[0-9]|^[\s0-9,;]+$", given))
    return not hasattr(given, "array_form")


def _from_file(path: Path, options: Reading, several: bool) -> OperatorSet:
    with blaming(path):
        text = MATRIX_READERS if options.in_any_basis else None
        content, sources = read_input(path, with_config=_is_network(options), text=text)
        require_orientation(content, options.orientation)
        if hasattr(content, "named_parameters"):
            from symverify.operators.networks import from_saved

            operators = from_saved(content, options)
        else:
            operators = _from_value(content, options, path.stem if several else None)
        names = operators.names
        if several and names == default_names(len(names)):
            names = tuple(path.stem + name.replace("op", "_") * (len(names) > 1) for name in names)
        return replace(operators, names=names, sources=sources)


def _from_value(value: Any, options: Reading, lone_name: str | None) -> OperatorSet:
    if isinstance(value, Action):
        return from_action(value)
    if options.in_any_basis and not (options.key or _is_network(options)):
        value = with_complex(value)
    if options.key:
        chosen = under_key(value, options.key, options)
        if is_glob(options.key) and not _is_network(options):
            found = interpret(chosen, options, lone_name)
        else:
            found = _from_value(chosen, replace(options, key=None), lone_name)
        return found.using(key=options.key)
    if isinstance(value, Mapping):
        return _from_mapping(value, options, lone_name)
    first = value[0] if isinstance(value, tuple | list) and value else value
    if hasattr(first, "named_parameters"):
        from symverify.models import building as models
        from symverify.operators import networks

        return networks.from_module(*models.module_and_examples(value, "the input"), options)
    if _is_network(options):
        raise _no_weights()
    return interpret(value, options, lone_name)


def _is_network(options: Reading) -> bool:
    return bool(options.controller or options.model)


def under_key(value: Any, key: str, options: Reading) -> Any:
    """The part of `value` that `key` chooses."""
    if options.model:
        return narrowed(value, key)
    chosen = select(value, key)
    is_unordered = isinstance(value, Unordered) and isinstance(chosen, Mapping)
    return Unordered(chosen) if is_unordered else chosen


def _from_mapping(tree: Mapping[Any, Any], options: Reading, lone_name: str | None) -> OperatorSet:
    if options.model:
        from symverify.models import building as models
        from symverify.operators import networks

        built = models.build_model(options.model, tree)
        return networks.from_module(built.module, built.examples, options).using(**built.used)
    for kind, items in options.other_kinds.items():
        if set(items) <= tree.keys():
            raise InputError(f"it holds a {kind} network. Add {option('kind', kind)}.")
    weights = weight_names(tree)
    if options.controller:
        from symverify.operators.networks import from_stack

        if not weights:
            raise _no_weights()
        return from_stack(stack_in(tree), options)
    if weights:
        raise InputError(
            f"it holds weights ({listing(weights, 2)}), which do not say what the network is.\n"
            f"Add {option('controller', 'mlp')} for a Linear/ReLU stack with a column softmax, {option('model')} "
            f"FILE.py:NAME for your own class, or {option('key')} to pick a tensor of operators."
        )
    if options.logits:
        require_no_settings(tree, f"{option('logits')}")
    return interpret(without_bookkeeping(tree), options, lone_name)


def _no_weights() -> InputError:
    return InputError(
        f"{option('controller')} and {option('model')} are for a network's weights, and it holds none."
    )
