"""The arguments that build a model: those in its reference, and those in its checkpoint."""

import inspect
import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from symverify import limits
from symverify.errors import InputError, listing
from symverify.io.bookkeeping import is_tensor, is_training_setting, shape_of
from symverify.io.contents import is_group, settings_in
from symverify.io.shards import CONFIG_FILE
from symverify.models.references import Reference
from symverify.spelling import option

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_NOT_ARGUMENTS = ("_instantiator", "_class_path")  # LightningCLI adds them
_PLAIN = (bool, int, float, str, type(None))


class _Group(dict[str, Any]):
    """Settings that a class takes as one argument, and may read as items or as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


@dataclass(frozen=True)
class Saved:
    """A setting in a checkpoint. It is `declared` if it is in a group, as arguments are."""

    path: tuple[str, ...]
    value: Any
    declared: bool

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def label(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class Arguments:
    """What is `taken` from a checkpoint, what is `unused`, and the parameters `left` to defaults."""

    taken: dict[str, Any]
    unused: list[Saved]
    left: list[str]


def arguments_for(target: Any, reference: Reference, checkpoint: Any) -> Arguments:
    """Take each parameter that `reference` leaves out from `checkpoint`. The others must agree."""
    signature = _signature(target)
    try:
        given = signature.bind_partial(*reference.positional, **reference.keywords).arguments
    except TypeError as error:
        raise InputError(f"{reference.name}{signature} cannot be called so: {error}.") from None
    given |= reference.keywords
    kinds = {name: parameter.kind for name, parameter in signature.parameters.items()}
    named = [name for name, kind in kinds.items() if kind not in _VARIADIC]
    saved = list(_saved(checkpoint, named, inspect.Parameter.VAR_KEYWORD in kinds.values()))
    taken = {}
    for name in dict.fromkeys(setting.name for setting, is_taken in saved if is_taken):
        first, *others = found = [setting for setting, _ in saved if setting.name == name]
        if name in given:
            if not any(_same(given[name], setting.value) for setting in found):
                raise _differs(first, f"{option('model')} gives {name}={given[name]!r}")
        elif other := next((s for s in others if not _same(s.value, first.value)), None):
            raise InputError(
                f"{first.label} and {other.label} differ. Give {name} in {option('model')}."
            )
        else:
            taken[name] = first.value
    left = [name for name in named if name not in given and name not in taken]
    if needed := [name for name in left if signature.parameters[name].default is signature.empty]:
        raise InputError(
            f"{reference.name} needs {listing(needed)}, which no checkpoint's hyper_parameters "
            f'give. Write them out in the model, as "{reference.place}:{reference.name}({needed[0]}=...)".'
        )
    for name in left:
        if isinstance(_items(checkpoint).get(name), int | float):
            raise InputError(
                f"its {name} may be a count from training or an argument of {reference.name}. "
                f"Give {name} in {option('model')}."
            )
    unused = [
        setting
        for setting, is_taken in saved
        if not is_taken and not any(map(is_training_setting, setting.path))
    ]
    return Arguments(taken, unused, left)


def _signature(target: Any) -> inspect.Signature:
    if isinstance(target, nn.Module) or getattr(target, "__init__", None) is nn.Module.__init__:
        return inspect.Signature()
    try:
        return inspect.signature(target)
    except (TypeError, ValueError):
        raise InputError(
            f"{option('model')} names a {type(target).__name__}, not a Torch module."
        ) from None


def _saved(checkpoint: Any, named: list[str], takes_any: bool) -> Iterator[tuple[Saved, bool]]:
    """Each setting, and whether it is an argument. Groups that are not arguments are opened."""

    def opened(path: tuple[str, ...], value: Any, declared: bool) -> Iterator[tuple[Saved, bool]]:
        limits.require(len(path), limits.NESTING, "levels of nesting")
        is_argument = path[-1] in named or (takes_any and declared and len(path) == 2)
        if is_argument or not isinstance(value, Mapping | Namespace):
            yield Saved(path, value, declared), is_argument
        elif not is_training_setting(path[-1]):
            for key, item in _items(value).items():
                if key not in _NOT_ARGUMENTS:
                    yield from opened((*path, str(key)), item, declared)

    for key, value in settings_in(checkpoint).items():
        aliases = {"hyper_parameters": checkpoint.get("hparams_name"), CONFIG_FILE: "config"}
        if aliases.get(key) in named and aliases[key] not in _items(value):
            yield Saved((key, aliases[key]), value, True), True
        else:
            yield from opened((str(key),), value, is_group(key, value))


def _items(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Namespace):
        return vars(value)
    return value if isinstance(value, Mapping) else {}


def as_passed(target: Any, taken: Mapping[str, Any]) -> dict[str, Any]:
    """`taken` in the forms that classes expect. Hugging Face's name the class of their `config`."""
    passed = {name: _grouped(value) for name, value in taken.items()}
    config_class = getattr(target, "config_class", None)
    if isinstance(taken.get("config"), dict) and hasattr(config_class, "from_dict"):
        passed["config"] = target.config_class.from_dict(dict(taken["config"]))
    return passed


def _grouped(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return _Group({key: _grouped(item) for key, item in value.items()})


def left_out(arguments: Arguments, target: Any, reference: Reference, module: Any) -> list[str]:
    """The unused settings that `module` does not show that it has. Refuses any that could matter.

    One that is not passed may have set another argument under another name, so the user must say
    what the arguments are, unless the class has none left.
    """
    unknown = []
    for setting in arguments.unused:
        held = vars(module).get(setting.name, module)
        if not isinstance(held, _PLAIN) or setting.name == "training":
            unknown.append(setting)
        elif not _same(held, setting.value):
            raise _differs(setting, f"{reference.name} is built with {setting.name}={held!r}")
    doubtful = [setting.label for setting in unknown if setting.declared]
    is_settled = inspect.isclass(target) and not arguments.left
    if doubtful and not (is_settled or reference.called or isinstance(target, nn.Module)):
        defaults = (
            f", and {listing(arguments.left)} would keep the default" if arguments.left else ""
        )
        raise InputError(
            f"{reference.name} does not take {listing(doubtful)}{defaults}. Name the class that "
            f"was saved, or write out the arguments: {reference.name}() accepts the defaults."
        )
    return [setting.label for setting in unknown]


def _differs(setting: Saved, but: str) -> InputError:
    return InputError(
        f"its {setting.label} is {repr(setting.value)[:200]}, but {but[:200]}. They differ, so "
        "this is not the network that was saved."
    )


def _same(first: Any, second: Any) -> bool:
    return bool(_plain(first) == _plain(second))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping | Namespace):
        return {str(key): _plain(item) for key, item in _items(value).items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def as_json(value: Any) -> Any:
    """`value` for a report, in which a tensor is given by its shape."""
    if isinstance(value, Mapping | Namespace):
        return {str(key): as_json(item) for key, item in _items(value).items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if is_tensor(value) and not isinstance(value, np.generic):
        return f"a tensor of shape {shape_of(value)}"
    return json.loads(json.dumps(_plain(value), default=str), parse_constant=str)
