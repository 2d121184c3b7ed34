"""Accounting for all that a checkpoint holds: its tensors, and the settings saved beside them."""

import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from symverify.algebra.notation.written import Written
from symverify.errors import InputError, listing
from symverify.io.bookkeeping import is_bookkeeping, is_tensor, is_training_setting, shape_of
from symverify.io.checkpoints import (
    Place,
    dotted,
    is_extra_state,
    items_in,
    leaves_in,
    plain_names,
    select,
)
from symverify.io.conventions import DEGREES, require_no_conventions
from symverify.spelling import option

_GROUPS = re.compile(
    r"hyper_?param(?:eter)?s|hparams|(?:model_|init_)?(?:args|kwargs|config|cfg)|config\.json"
)
_LABELS = ("hparams_name", "hparams_type", "pytorch-lightning_version")
_SHAPES_THE_OUTPUT = re.compile(r"(?:^|_)(?:temp|temperature|tau|scale|act|activation)(?:_|$)")
_WEIGHT = re.compile(r"(?:^|\.)(?:weight|bias)$")


def is_group(key: Any, value: Any) -> bool:
    """Whether an item is a group of settings, such as `hyper_parameters`."""
    return isinstance(value, Namespace) or (
        isinstance(value, Mapping) and bool(_GROUPS.fullmatch(str(key)))
    )


def settings_in(tree: Any, place: Place = ()) -> dict[Any, Any]:
    """The settings in `tree`, and those in any checkpoint inside it."""
    found = _own_settings(tree, place)
    for key, value in tree.items() if isinstance(tree, Mapping) else ():
        if (
            key not in found
            and not is_bookkeeping((*place, key), value)
            and not is_extra_state((*place, key))
        ):
            inner = settings_in(value, (*place, key)) if any(_tensors(value, (*place, key))) else {}
            if inner.keys() & found.keys():
                found[key] = inner
            else:
                found |= inner
    return found


def _own_settings(tree: Any, place: Place) -> dict[Any, Any]:
    """The groups of settings at the top of `tree`, and the plain values there."""
    if not isinstance(tree, Mapping):
        return {}
    return {
        key: value
        for key, value in tree.items()
        if key not in _LABELS
        and not is_extra_state((*place, key))
        and not is_bookkeeping((*place, key), value)
        and (is_group(key, value) or _is_plain(value, (*place, key)))
    }


def _is_plain(value: Any, place: Place) -> bool:
    leaves = dict(leaves_in(value, place))
    return bool(leaves) and not any(is_tensor(leaves[at]) or is_extra_state(at) for at in leaves)


def _tensors(tree: Any, start: Place) -> Iterator[tuple[Place, Any]]:
    for place, value in leaves_in(tree, start):
        if is_tensor(value) or is_extra_state(place):
            yield place, value


def tensors_in(tree: Any) -> dict[Place, Any]:
    """Every tensor that a reader must account for."""
    if isinstance(tree, Mapping):
        tree = {key: value for key, value in tree.items() if not is_group(key, value)}
    return dict(_tensors(tree, ()))


def weight_names(tree: Any) -> list[str]:
    """The tensors that are named as a layer's are."""
    return list(filter(_WEIGHT.search, plain_names(tensors_in(tree))))


def narrowed(tree: Any, key: str) -> dict[Any, Any]:
    """The weights that `key` selects, with the settings that say how to build their network."""
    chosen = select(tree, key)
    weights = chosen if isinstance(chosen, Mapping) else {key: chosen}
    first = next(iter(tensors_in(weights).values()), None)
    place = next((place for place, value in tensors_in(tree).items() if value is first), ())
    # The settings nearest to the weights are theirs: one file may hold several checkpoints.
    settings: dict[Any, Any] = {}
    for at, holder in [((), tree), *items_in(tree)]:
        if isinstance(holder, Mapping) and at == place[: len(at)]:
            labels = {name: holder[name] for name in _LABELS if name in holder}
            settings |= _own_settings(holder, at) | labels
    return settings | dict(weights)


def unread(names: Iterable[str], reader: str, advice: str) -> InputError:
    return InputError(f"it also holds {listing(names)}, which {reader} does not read. {advice}")


def require_no_settings(tree: Any, reader: str) -> None:
    """Refuse settings, such as a temperature, that could make the network other than assumed.

    A whole number is taken for a size, which the tensors' own shapes show.
    """
    doubtful = [
        dotted(place)
        for place, value in leaves_in(settings_in(tree))
        if not any(is_training_setting(str(key)) for key in place)
        and (
            is_tensor(value)
            or (isinstance(value, float) and "dropout" not in str(place[-1]))
            or (_SHAPES_THE_OUTPUT.search(str(place[-1])) and value not in (None, "relu"))
        )
    ]
    if doubtful:
        raise unread(
            doubtful,
            reader,
            f"Give the class with {option('model')}, or choose with {option('key')}.",
        )


def without_bookkeeping(tree: Mapping[Any, Any], place: Place = ()) -> Mapping[Any, Any]:
    """The items that must be operators, unwrapped if one mapping is left."""
    require_no_conventions(tree)
    for key, value in tree.items():
        if is_group(key, value):
            settings = {at[-1]: item for at, item in leaves_in(value, (key,))}
            require_no_conventions(settings, are_settings=True)
    kept = {
        key: value
        for key, value in tree.items()
        if key not in _LABELS and _is_content((*place, key), value)
    }
    numbers = [
        str(key)
        for key, value in kept.items()
        if isinstance(value, float) or (is_tensor(value) and not shape_of(value))
    ]
    factors = [
        str(key)
        for key, value in tree.items()
        if isinstance(value, int) and value != 1 and _SHAPES_THE_OUTPUT.search(str(key))
    ]
    if (numbers or factors) and len(numbers) < len(kept):
        advice = f"Choose them with {option('key')}."
        raise unread(numbers + factors, "a proof about the operators", advice)
    if len(kept) == 1:
        ((key, only),) = kept.items()
        if isinstance(only, Mapping):
            kept = dict(without_bookkeeping(only, (*place, key)))
    degree = max((tree[key] for key in DEGREES if isinstance(tree.get(key), int)), default=0)
    return {key: _of_degree(value, degree) for key, value in kept.items()} if degree else kept


def _of_degree(operator: Any, degree: int) -> Any:
    """Cycles leave out the slots that they do not move, so a stated degree adds those."""
    if isinstance(operator, str):
        from symverify.algebra.notation.parser import parse_operator

        operator = parse_operator(operator)
    if isinstance(operator, Written):
        return replace(operator, degree=max(degree, operator.degree))
    return operator


def _is_content(place: Place, value: Any) -> bool:
    if isinstance(value, str):  # cycles, whatever they are called
        return True
    if isinstance(value, int) or is_group(place[-1], value):
        return any(_tensors(value, place))
    if isinstance(value, list | tuple) and value and not isinstance(value[0], Mapping):
        return not is_bookkeeping(place, value)
    return any(leaves_in(value, place))


def require_only(tree: Any, parts: Sequence[str], reader: str) -> None:
    """Refuse whatever numbers `tree` holds besides `parts`."""
    if not isinstance(tree, Mapping):
        return
    found = {
        place: value
        for place, value in leaves_in({k: v for k, v in tree.items() if not is_group(k, v)})
        if not isinstance(value, int | str | None) and place[0] not in _LABELS
    }
    names = plain_names(found)
    read = {
        name
        for part in parts
        for name in names
        if (name == part if part in names else f".{part}." in f".{name}.")
    }
    if extra := [name for name in names if name not in read]:
        raise unread(extra, reader, f"It takes only {listing(parts)}.")
