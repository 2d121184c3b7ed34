"""Finding out how a controller is called: which commands it takes, and whether also a state."""

import inspect
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from symverify import limits
from symverify.errors import InputError, count, listing
from symverify.graph.balances import input_names
from symverify.graph.capture.real_calls import isolated, preserved, running
from symverify.graph.capture.snapshot import Snapshot

_COMMAND = re.compile(r"command|cmd|action|token|move|^ops?$|^a$", re.I)
_MOST_GUESSES = 24
_PROBED_ROWS = 2
_ASK_FOR_EXAMPLES = "Name a function that returns the module and a tuple of example inputs, or pass the two together."


@dataclass(frozen=True)
class Calling:
    """`commands` has a row for each, as numbers or one-hot. `state` is the shape of one state."""

    commands: Tensor | None = None
    state: tuple[int, ...] | None = None
    state_first: bool = True
    like: Tensor | None = None  # the format and device of a state

    @property
    def command_position(self) -> int:
        return int(self.state is not None and self.state_first)

    def inputs(self, commands: Tensor | None = None) -> tuple[Tensor, ...]:
        """The arguments of one call on `commands`, by default all of them, with states of ones."""
        commands = self.commands if commands is None else commands
        if commands is None:
            return ()
        if self.state is None or self.like is None:
            return (commands,)
        state = self.like.new_ones(len(commands), *self.state)
        return (state, commands) if self.state_first else (commands, state)


def takes(module: nn.Module, count: int) -> bool:
    """Whether the forward of `module` can be given `count` positional arguments."""
    try:
        inspect.signature(getattr(module, "_orig_mod", module).forward).bind(*range(count))
    except TypeError:
        return False
    return True


def calling_of(module: nn.Module, examples: tuple[Any, ...] | None) -> Calling:
    """Try what the module's layers suggest. Only one way may work, or it is an error."""
    parameters = inspect.signature(getattr(module, "_orig_mod", module).forward).parameters.values()
    required = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    arity = len(examples) if examples is not None else max(required, min(1, len(parameters)))
    if arity == 0:
        return Calling()
    if arity > 2 or not all(torch.is_tensor(x) and x.ndim for x in examples or ()):
        raise InputError("a controller takes a batch of commands, or of states and commands.")
    names = input_names(module, arity)
    state_first = arity == 2 and not (_COMMAND.search(names[0]) and not _COMMAND.search(names[1]))
    if examples and arity == 2 and not examples[0].is_floating_point():
        state_first = not examples[1].is_floating_point()
    with isolated(), torch.no_grad(), preserved(module, ()) as snapshot:
        prober = _Prober(module, Calling(state_first=state_first), arity == 2, snapshot)
        return prober.like_examples(examples) if examples else prober.by_trial()


class _Prober:
    def __init__(
        self, module: nn.Module, base: Calling, takes_state: bool, snapshot: Snapshot
    ) -> None:
        self._module, self._takes_state, self._snapshot = module, takes_state, snapshot
        self._tensors = [*module.parameters(), *module.buffers()]
        floating = (tensor for tensor in self._tensors if tensor.is_floating_point())
        self._like = next(floating, torch.zeros(())).detach().new_zeros(())
        self._base = replace(base, like=self._like)
        self._problems: list[str] = []

    def like_examples(self, examples: tuple[Tensor, ...]) -> Calling:
        calling, command = self._base, examples[0]
        if self._takes_state:
            state, command = examples if calling.state_first else examples[::-1]
            calling = replace(calling, state=tuple(state.shape[1:]), like=state.new_zeros(()))
        is_rows = command.ndim == 2 and command.shape[1] > 1
        if is_rows and (command.is_floating_point() or _are_one_hot(command)):
            limits.require(command.shape[1], limits.SNAPPED_OPERATORS, "commands")
            return replace(calling, commands=torch.eye(command.shape[1]).to(command))
        if command.ndim > 1 or command.is_floating_point():
            raise InputError("the example commands are neither whole numbers nor one-hot rows.")
        count = self._count(calling, command)
        if count is None and command.tolist() != list(range(len(command))):
            raise InputError("cannot tell how many commands there are. List them all: 0, 1, 2, ...")
        return replace(calling, commands=torch.arange(count or len(command)).to(command))

    def by_trial(self) -> Calling:
        if self._takes_state and not self._like.is_cpu:  # there a wrong index ends the process
            raise InputError(
                f"cannot try sizes of state on {self._like.device}. {_ASK_FOR_EXAMPLES}"
            )
        states = [(size,) for size in self._slot_guesses()] if self._takes_state else [None]
        bases = [replace(self._base, state=state) for state in states]
        layers = (m for m in self._module.modules() if isinstance(m, nn.Linear | nn.Embedding))
        ways: list[Callable[[Calling], list[Calling]]] = [self._by_number, self._by_one_hot]
        for way in ways[::-1] if isinstance(next(layers, None), nn.Linear) else ways:
            found = [calling for base in bases for calling in way(base)]
            if len(found) == 1:
                return found[0]
            if found:
                shapes = (" and ".join(str(tuple(x.shape)) for x in c.inputs()) for c in found)
                raise InputError(
                    f"the module takes inputs of several shapes ({listing(shapes, 3)}). {_ASK_FOR_EXAMPLES}"
                )
        cause = f" One try: {self._problems[0]}" if self._problems else ""
        raise InputError(f"cannot tell what the module takes. {_ASK_FOR_EXAMPLES}{cause}")

    def _by_one_hot(self, base: Calling) -> list[Calling]:
        linear = [m.in_features for m in self._module.modules() if isinstance(m, nn.Linear)]
        widths = [
            w for w in dict.fromkeys([*linear, *self._lengths()]) if w <= limits.SNAPPED_OPERATORS
        ]
        return [
            replace(base, commands=torch.eye(width).to(self._like))
            for width in widths[:_MOST_GUESSES]
            if self._works(base, torch.eye(1, width).to(self._like).repeat(_PROBED_ROWS, 1))
        ]

    def _by_number(self, base: Calling) -> list[Calling]:
        first = torch.zeros(_PROBED_ROWS, dtype=torch.long, device=self._like.device)
        count = self._count(base, first)
        return [replace(base, commands=torch.arange(count).to(first))] if count else []

    def _count(self, calling: Calling, commands: Tensor) -> int | None:
        """The length of the tables in which the module looks `commands` up, if they agree."""
        with _Lookups(commands) as lookups:
            works = self._works(calling, commands)
        tables = (m.num_embeddings for m in self._module.modules() if isinstance(m, nn.Embedding))
        lengths = lookups.lengths or set(tables)
        if not works or len(lengths) != 1:
            return None
        limits.require(max(lengths), limits.SNAPPED_OPERATORS, "commands")
        return max(lengths)

    def _works(self, calling: Calling, commands: Tensor) -> bool:
        inputs = calling.inputs(commands)
        try:
            with running(self._snapshot, f"calling {type(self._module).__name__}"):
                result = self._module(*inputs)
        except InputError as error:
            self._problems.append(str(error))
            return False
        shape = tuple(result.shape) if isinstance(result, Tensor) else None
        fits = shape and (shape[1:] == calling.state if calling.state else len(shape) > 1)
        if not (shape and fits and shape[0] == len(commands)):
            wanted = "the next states" if calling.state else "(commands, slots, slots)"
            returned = f"shape {shape}" if shape else f"a {type(result).__name__}"
            self._problems.insert(
                0, f"for {count(len(commands), 'command')} it returns {returned}, not {wanted}."
            )
            return False
        return True

    def _lengths(self) -> list[int]:
        return list(dict.fromkeys(n for tensor in self._tensors for n in tensor.shape if n))

    def _slot_guesses(self) -> list[int]:
        settings = [value for value in vars(self._module).values() if type(value) is int]
        roots = [math.isqrt(n) for n in self._lengths() if math.isqrt(n) ** 2 == n]
        guesses = dict.fromkeys([*roots[::-1], *settings, *self._lengths()])
        return [n for n in guesses if 1 < n <= limits.SLOTS][:_MOST_GUESSES]


class _Lookups(TorchFunctionMode):
    """Notes the length of each table that `commands` index. Trying a number too large could crash a GPU."""

    def __init__(self, commands: Tensor) -> None:
        super().__init__()
        self._commands = commands
        self.lengths: set[int] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = [*args, *(kwargs or {}).values()]
        result = func(*args, **kwargs or {})
        with suppress(IndexError):
            match getattr(func, "__name__", ""):
                case "embedding" if given[0] is self._commands:
                    self.lengths.add(len(given[1]))
                case "one_hot" if given[0] is self._commands and given[1] > 0:
                    self.lengths.add(given[1])
                case "__getitem__" if given[1] is self._commands:
                    self.lengths.add(len(given[0]))
                case "index_select" if given[2] is self._commands:
                    self.lengths.add(given[0].shape[given[1]])
        return result


def as_arguments(examples: Any, module: nn.Module) -> tuple[Any, ...]:
    """A tuple or a list is the arguments, unless it is a named tuple that the forward takes whole."""
    is_record = hasattr(examples, "_fields") and not takes(module, len(examples))
    return tuple(examples) if isinstance(examples, tuple | list) and not is_record else (examples,)


def _are_one_hot(rows: Tensor) -> bool:
    return bool((((rows == 0) | (rows == 1)).all(1) & (rows.sum(1) == 1)).all())
