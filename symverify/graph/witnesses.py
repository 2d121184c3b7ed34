"""Searching for weights and inputs on which the real module upsets a balance."""

import math
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from symverify.budget import Meter
from symverify.errors import InputError
from symverify.graph.capture.calls import Question
from symverify.graph.capture.origins import current_line
from symverify.graph.capture.real_calls import fresh, isolated, preserved, running
from symverify.graph.capture.snapshot import Snapshot, geometry, is_dense, storage_of, whole_of
from symverify.graph.capture.trees import fields_of, map_tensors
from symverify.graph.nodes import Line

# A scale of zero gives zeros. Large inputs make a clamp bite, and small ones make an epsilon count.
_ORDINARY_SCALES = (1.0, 1e3, 1e-3)
_FAR_SCALES = (10.0, 1e6, 1e9, 1e-9, 1e15, 1e-15)
# The spread of the weights, and what is added to those of one axis, such as biases.
_WEIGHTS = ((1.0, 0.0), (1.0, -4.0), (0.0, -50.0), (0.0, 0.0), (30.0, 0.0), (1e3, 0.0), (1.0, 50.0))
_MOST_LISTED_WEIGHTS = 100_000
_SHOWN_CHARACTERS = 60
_BY_DIFFERENCES = 2  # the `compute_mode` of `cdist` that uses no matrix product
_SHAKES = 4
_SHAKEN_UNITS = 4
_CLEAR_OF_ROUNDING = 50
# A zero from one of these may be an underflow.
_UNDERFLOWING = frozenset("exp exp2 sigmoid softplus _softmax silu gelu mish".split())


@dataclass(frozen=True)
class Trial:
    """Inputs of a `scale`, or the examples if that is None; and other `weights`, or the module's own."""

    seed: int = 0
    scale: float | None = None
    weights: tuple[float, float] | None = None


@dataclass(frozen=True)
class Witness:
    """One real run. `leaking` are the lines of divisions whose shares did not sum to 1 in it."""

    trial: Trial
    inputs: list[Any]
    before: float
    after: float
    leaking: list[Line]
    weights: dict[str, Any] | None = None

    def inputs_in_words(self, names: Sequence[str]) -> str:
        return ", ".join(f"{name} = {_brief(value)}" for name, value in zip(names, self.inputs))

    @property
    def weights_in_words(self) -> str:
        if self.trial.weights is None:
            return "its own weights"
        spread, shift = self.trial.weights
        if not spread:
            return f"weights of zero, biases of {shift:g}"
        return (
            "random weights"
            + (f" of size {spread:g}" if spread != 1 else "")
            + (f", biases near {shift:g}" if shift else "")
        )


def first_trials() -> list[Trial]:
    return [Trial(), Trial(0, 0.0), Trial(1, 1.0), Trial(2, 1.0), Trial(3, 1.0, _WEIGHTS[0])]


def more_trials() -> list[Trial]:
    """Ordinary sizes first, since those make the most telling witness."""
    own = [(scale, None) for scale in _ORDINARY_SCALES for _ in range(2)]
    other = product(_ORDINARY_SCALES, _WEIGHTS)
    far = product(_FAR_SCALES, (None, None, _WEIGHTS[0]))
    return [Trial(seed, *how) for seed, how in enumerate([*own, *other, *far], 4)]


@dataclass(frozen=True)
class Runs:
    """Runs of `module` whose `question` gives two sides that should be equal.

    With a `twin`, the module is also called on what that makes of the inputs, from the same state,
    and the question gets both outputs.
    """

    module: nn.Module
    inputs: tuple[Any, ...]
    question: Question
    meter: Meter
    non_negative: Collection[int] = ()
    twin: Callable[[tuple[Any, ...]], tuple[Any, ...]] | None = None

    def find(self, trials: list[Trial], *, one_sided: bool = False) -> Witness | None:
        """A run on which the sides differ, or if `one_sided`, on which the second is the smaller.

        A gap counts only if it stays put when every operation's result is shaken by a few
        roundings, so that it is no artefact of them. NaN counts on the examples and on zeros.
        """
        with isolated(), torch.no_grad(), preserved(self.module, self.inputs) as snapshot:
            return _Search(**vars(self), snapshot=snapshot).first(trials, one_sided)


@dataclass(frozen=True, kw_only=True)
class _Search(Runs):
    """The module is put back to `snapshot` after each run."""

    snapshot: Snapshot

    def first(self, trials: list[Trial], one_sided: bool) -> Witness | None:
        wide = self._runs_in_float64()
        for trial in trials:
            self.meter.tick("running the module")
            given = self._drawn(trial, wide)
            try:
                found = self._judged(trial, given, wide, one_sided)
            except InputError:
                continue
            if found:
                return replace(found, weights=self._listed_weights(trial, wide))
        return None

    def _listed_weights(self, trial: Trial, wide: bool) -> dict[str, Any] | None:
        """The trial's weights by name, unless they are the module's own or very many."""
        named = dict(self.module.named_parameters())
        if trial.weights is None or sum(map(torch.numel, named.values())) > _MOST_LISTED_WEIGHTS:
            return None
        with self._weights(trial, wide):
            return {name: _plain(weight) for name, weight in named.items()}

    def _runs_in_float64(self) -> bool:
        try:
            self._sides(Trial(), self._drawn(Trial(), True), True)
        except InputError:
            return False
        return True

    def _judged(self, trial: Trial, given: Any, wide: bool, one_sided: bool) -> Witness | None:
        before, after = self._sides(trial, given, wide)
        gaps = before - after
        undefined = ~gaps.isfinite()
        if undefined.any():
            place = int(undefined.byte().argmax())
            ordinary = not trial.scale and trial.weights is None and not one_sided
            return _witness(trial, given, before, after, place, []) if ordinary else None
        sizes = gaps if one_sided else gaps.abs()
        noise = _CLEAR_OF_ROUNDING * 2.0**-52 * torch.maximum(before.abs(), after.abs())
        for seed in range(_SHAKES):
            if not (sizes > noise).any():
                return None
            shaking, shaken = self._shaken(trial, given, wide, seed)
            noise = torch.maximum(noise, _CLEAR_OF_ROUNDING * (shaken - gaps).abs())
        if not (sizes > noise).any():
            return None
        place = int(torch.where(sizes > noise, sizes, 0).argmax())
        return _witness(trial, given, before, after, place, shaking.leaking())

    def _shaken(self, trial: Trial, given: Any, wide: bool, seed: int) -> tuple["_Shaking", Tensor]:
        """The gaps of a shaken run, whose casts all give float64 if the module allows that."""
        if wide:
            with suppress(InputError):
                shaking = _Shaking(seed, self.module, widening=True)
                return shaking, torch.sub(*self._sides(trial, given, wide, shaking))
        shaking = _Shaking(seed, self.module, widening=False)
        return shaking, torch.sub(*self._sides(trial, given, wide, shaking))

    def _drawn(self, trial: Trial, wide: bool) -> tuple[Any, ...]:
        random = torch.Generator().manual_seed(trial.seed)

        def drawn(signed: bool, like: Tensor) -> Tensor:
            like = like.double() if wide and like.is_floating_point() else like
            if trial.scale is None or not (like.is_floating_point() or like.dtype == torch.bool):
                return like if signed or like.dtype == torch.bool else like.abs()
            values = torch.randn(like.shape, generator=random, dtype=torch.float64)
            values = trial.scale * values + 0.0  # with no negative zeros
            if like.dtype == torch.bool:
                return (values > 0).to(like)
            return (values if signed and trial.seed % 2 == 0 else values.abs()).to(like)

        return tuple(
            map_tensors(partial(drawn, position not in self.non_negative), given)
            for position, given in enumerate(self.inputs)
        )

    def _sides(
        self, trial: Trial, given: Any, wide: bool, shaking: "_Shaking | None" = None
    ) -> tuple[Tensor, Tensor]:
        def called(change: Callable[[Any], Any], then: Callable[[Any], Any]) -> Any:
            with self._weights(trial, wide), running(self.snapshot, "calling the module"):
                torch.manual_seed(trial.seed)
                if shaking and self.twin:
                    shaking.round_again(self.snapshot.tensors)
                if shaking:
                    return then(wider(shaking.call(fresh(given), change)))
                return then(wider(self.module(*change(fresh(given)))))

        wider = partial(map_tensors, _widened_copy)
        if self.twin is None:
            sides = called(tuple, partial(self.question, wider(given)))
        else:
            first = called(tuple, lambda outputs: outputs)
            sides = called(self.twin, lambda second: self.question(wider(given), (first, second)))
        before, after = sides[:2]
        return before.double().flatten().cpu(), after.double().flatten().cpu()

    @contextmanager
    def _weights(self, trial: Trial, wide: bool) -> Iterator[None]:
        """The module itself gets the trial's weights, since a copy's hooks would keep the old."""
        try:
            random = torch.Generator().manual_seed(trial.seed)
            _move_to_copies(self.snapshot.tensors, wide)
            for tensor in self.snapshot.tensors:
                if (
                    trial.weights
                    and isinstance(tensor, nn.Parameter)
                    and tensor.is_floating_point()
                ):
                    spread, shift = trial.weights
                    spread *= 2 / math.sqrt(tensor.shape[-1] or 1) if tensor.ndim > 1 else 1
                    drawn = spread * torch.randn(tensor.shape, generator=random)
                    once = tuple(slice(None if step else 1) for step in tensor.stride())
                    tensor.data[once].copy_(drawn[once] + (shift if tensor.ndim < 2 else 0))
            yield
        finally:
            self.snapshot.restore()


def _widened_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().to(torch.float64 if tensor.is_floating_point() else None, copy=True)


def _move_to_copies(tensors: list[Tensor], wide: bool) -> None:
    """Give `tensors` new memory, in float64 if `wide`. Those that shared memory still do."""
    copies: dict[tuple[int, torch.dtype], Tensor] = {}
    for tensor in tensors:
        shape, strides, offset, dtype = geometry(tensor)
        if (key := (storage_of(tensor), dtype)) not in copies:
            form = torch.float64 if wide and dtype.is_floating_point else dtype
            copies[key] = whole_of(tensor).to(form, copy=True)
        tensor.data = copies[key].as_strided(shape, strides, offset)


def _witness(
    trial: Trial, given: Any, before: Tensor, after: Tensor, place: int, leaking: list[Line]
) -> Witness:
    inputs = list(map(_plain, given))
    return Witness(trial, inputs, before[place].item(), after[place].item(), leaking)


def _plain(value: Any) -> Any:
    """`value` as JSON can hold it."""
    value = value.tolist() if isinstance(value, Tensor) else fields_of(value) or value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return value if isinstance(value, int | float) and math.isfinite(value) else repr(value)


def _without_cancellation(func: Any, args: Any, kwargs: Any) -> Any:
    """`cdist` takes squares apart inside one operation, where no shake reaches their rounding."""
    aten = torch.ops.aten
    if func.overloadpacket not in (aten._euclidean_dist, aten._cdist_forward):
        return func(*args, **kwargs)
    return aten._cdist_forward(
        args[0].contiguous(), args[1].contiguous(), args[2] if args[2:] else 2.0, _BY_DIFFERENCES
    )


def _may_underflow(func: Any, args: Any) -> Any:
    """Where a result of zero would stand for a number that is too small for its format."""
    name = func.overloadpacket.__name__.rstrip("_")
    if name not in ("mul", "div", "pow"):
        return name in _UNDERFLOWING
    return (args[0] != 0) & (args[1] != 0)


class _Shaking(TorchDispatchMode):
    """Moves each result by a few units in its last place or by an underflow, and notes leaks."""

    def __init__(self, seed: int, module: nn.Module, *, widening: bool) -> None:
        super().__init__()
        self._widening = widening
        self._random, self._module = torch.Generator().manual_seed(seed), module
        self._misses: dict[Line, float] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def call(self, inputs: tuple[Any, ...], change: Callable[[Any], Any]) -> Any:
        paths = {id(part): path for path, part in self._module.named_modules()}
        self._where = partial(current_line, sys._getframe(), paths)
        with self:
            return self._module(*change(inputs))

    def round_again(self, tensors: list[Tensor]) -> None:
        """Shake the constants that may have been rounded to float32, alike in each call."""
        random = torch.Generator().manual_seed(self._random.initial_seed())
        for tensor in tensors:
            if tensor.is_floating_point() and not tensor.requires_grad and all(tensor.stride()):
                shake = 2 * torch.rand(tensor.shape, generator=random, dtype=torch.float64) - 1
                rounded = (tensor != tensor.round()).cpu()
                tensor.data.mul_((1 + 2.0**-24 * shake * rounded).to(tensor))

    def leaking(self) -> list[Line]:
        return sorted(self._misses, key=lambda line: -self._misses[line])

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        inexact_zeros = _may_underflow(func, args)
        kwargs = kwargs or {}
        casts = func is torch.ops.aten._to_copy.default
        if self._widening and casts and (kwargs.get("dtype") or args[0].dtype).is_floating_point:
            kwargs = kwargs | {"dtype": torch.float64}
        result = _without_cancellation(func, args, kwargs)
        if func.overloadpacket is torch.ops.aten.div and isinstance(args[1], Tensor):
            self._note_shares(result, args[1])
        moves = func.is_view or torch.Tag.inplace_view in func.tags or "unsafe" in func.__name__
        for tensor in () if moves or "lift" in func.__name__ else tree_leaves(result):
            if isinstance(tensor, Tensor) and tensor.is_floating_point() and is_dense(tensor):
                shake = (
                    2 * torch.rand(tensor.shape, generator=self._random, dtype=torch.float64) - 1
                )
                tensor.mul_((1 + _SHAKEN_UNITS * torch.finfo(tensor.dtype).eps * shake).to(tensor))
                lost = (torch.finfo(tensor.dtype).tiny * shake).to(tensor)
                if casts:  # a cast may also underflow
                    tensor.add_(lost)
                else:
                    tensor.add_(lost.copysign(tensor) * ((tensor != 0) | inexact_zeros))
        return result

    def _note_shares(self, shares: Tensor, divisor: Tensor) -> None:
        strides = divisor.expand(shares.shape).stride()
        axes = [
            axis for axis, stride in enumerate(strides) if stride == 0 and shares.shape[axis] > 1
        ]
        if axes and shares.numel():
            miss = (shares.sum(axes) - 1).abs().max().item()
            if miss > 1e3 * torch.finfo(shares.dtype).eps:
                line = self._where()
                self._misses[line] = max(miss, self._misses.get(line, 0))


def _brief(value: Any) -> str:
    def spelt(item: Any) -> str:
        if isinstance(item, list):
            return f"[{', '.join(map(spelt, item[:_SHOWN_CHARACTERS]))}]"
        return f"{item:.4g}" if isinstance(item, float) else str(item)

    text = spelt(value)
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    return f"{text[:_SHOWN_CHARACTERS].rpartition(', ')[0]}, ...]"
