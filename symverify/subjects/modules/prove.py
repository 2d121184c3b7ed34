"""Proving conservation on a user's own module."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from symverify.budget import Budget, Progress
from symverify.errors import InputError, OutOfBudget, Unsupported, count
from symverify.graph.balances import Balance, checked, input_names, parse_balance, weighted_total
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call, fresh, isolated, mode_of, preserved, running
from symverify.graph.capture.trees import leaves, tensors_of
from symverify.graph.nodes import Graph, Provisos
from symverify.graph.witnesses import Runs
from symverify.learned.executor import Executor
from symverify.models.calling import as_arguments, calling_of
from symverify.models.named import load_named
from symverify.settings import Dtype
from symverify.signatures import job
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.modules import balances
from symverify.subjects.modules.findings import ModuleReport
from symverify.subjects.modules.graphs import Graphs
from symverify.subjects.modules.settings import BalanceSettings, ConserveSettings
from symverify.subjects.modules.statements import KeepsBalance, NonNegativeOutputs, RoundingBound


class Applied(nn.Module):
    """A controller that emits operators, followed by the executor."""

    def __init__(self, controller: nn.Module) -> None:
        super().__init__()
        self.controller, self.executor = controller, Executor()

    def forward(self, state: Tensor, *command: Any) -> Tensor:
        return self.executor(self.controller(*command), state)


@job
def prove_conservation(
    module: nn.Module,
    example_inputs: Tensor | Sequence[object] | Mapping[str, object],
    *,
    weights: Sequence[float] | None = None,
    balance: Balance | str | None = None,
    non_negative: bool | Sequence[int] = False,
    rounding: Dtype | None = None,
    max_seconds: float = Budget.seconds,
    max_megabytes: int = Budget.megabytes,
    progress: Progress | None = None,
) -> ModuleReport:
    """Prove that the output's last axis sums to what the first input's did.

    The proof is over the reals, for all weights and all tensors of the examples' shapes, with the
    module in its present mode. A module that maps commands to square operators gets the executor
    after it. `weights` weigh the slots. `balance` may instead be an equation, or a function of the
    inputs and the outputs that returns two tensors that should be equal. `non_negative` also
    proves that no output is negative while the first input, or the inputs at the given positions,
    are not. `rounding` bounds the balance's error in that format.
    """
    if not isinstance(module, nn.Module):
        raise InputError(f"expected a Torch module, not a {type(module).__name__}.")
    given: dict[str, Any] = {"weights": weights, "balance": balance, "non_negative": non_negative}
    given |= {"rounding": rounding, "max_seconds": max_seconds, "max_megabytes": max_megabytes}
    settings = BalanceSettings.of(given, "prove_conservation")
    inputs = as_arguments(example_inputs, module)
    return _prove(module, inputs, settings, Prover(settings.meter(progress)), {})


def conserve(
    checkpoint: Path | None, settings: ConserveSettings, progress: Progress | None = None
) -> ModuleReport:
    """Prove conservation for the model that `settings` name, in evaluation mode."""
    prover = Prover(settings.meter(progress))
    named = load_named(settings.model, checkpoint, settings.key, settings.inputs)
    inputs = _controller_inputs(named.module) if named.examples is None else named.examples
    return _prove(named.module, inputs, settings, prover, named.used, inputs=named.sources)


def _controller_inputs(module: nn.Module) -> tuple[Any, ...]:
    try:
        return calling_of(module, None).inputs()
    except InputError as error:
        raise InputError(
            f"{error}\nOr give the shape of each input with {option('inputs')}."
        ) from None


def _prove(
    module: nn.Module,
    examples: tuple[Any, ...],
    settings: BalanceSettings,
    prover: Prover,
    used: Mapping[str, Any],
    **fields: Any,
) -> ModuleReport:
    title = keeper = type(module).__name__
    mode = mode_of(module)
    names, emitted = input_names(module, len(examples)), call(module, examples)
    if settings.balance is None and _emits_operators(examples, emitted):
        module, names = Applied(module), ["the state", *names]
        examples = (torch.ones_like(emitted[..., 0]), *examples)
        emitted, keeper = examples[0], f"{title}, followed by the executor,"
    signed = settings.non_negative
    if not set(signed) <= set(range(len(examples))):
        raise InputError(
            f"non_negative lists positions among the {count(len(examples), 'input')}, from 0."
        )
    stated = settings.balance
    balance = parse_balance(stated, names) if isinstance(stated, str) else stated
    balance = checked(balance or weighted_total(settings.weights))
    with isolated(), preserved(module, examples) as snapshot, running(snapshot, "the balance"):
        balance(fresh(examples), emitted)

    graphs: list[Graph] = []
    obstacle: OutOfBudget | None = None
    try:
        graphs = capture(module, examples, prover.meter, question=balance)
    except Unsupported as reason:
        obstacle = Unsupported(f"the forward cannot be captured: {reason}")
    except OutOfBudget as reason:
        obstacle = reason
    subject = balances.Subject(
        Graphs(graphs), obstacle, Runs(module, examples, balance, prover.meter), names
    )
    granted = graphs[0].provisos if graphs else Provisos()
    provisos = granted.in_words(examples)
    keeps = KeepsBalance(keeper, _kept(settings), provisos=provisos)
    claims = [balances.prove_balance(keeps, subject, prover)]
    if settings.rounding:
        measure = "max(abs(x))" if stated is None else subject.graphs.measure(names)
        bounded = RoundingBound(settings.rounding, measure, provisos=provisos)
        claims.append(balances.prove_rounding(bounded, subject, claims[0], prover))
    if signed:
        runs = Runs(module, examples, _zeros_and_outputs, prover.meter, signed)
        signs = NonNegativeOutputs(list(signed), provisos=provisos)
        if granted.opaque:
            hidden = f"the forward returns an object of type {granted.opaque[0]}, not a tensor"
            subject = replace(subject, obstacle=Unsupported(hidden))
        claims.append(balances.prove_non_negative(signs, replace(subject, runs=runs), prover))
    shapes = [list(x.shape) if torch.is_tensor(x) else repr(x)[:80] for x in leaves(examples)]
    recorded: dict[str, Any] = {
        "shapes": shapes,
        "mode": mode,
        "non_negative": list(signed),
        "dtype": settings.rounding,
    }
    recorded |= {"slot_weights": settings.weights} if settings.weights else {}
    recorded |= {"balance": stated} if isinstance(stated, str) else {}
    fields |= subject.graphs.behind(claims)
    return ModuleReport.of(prover, claims, title=title, settings=recorded | dict(used), **fields)


def _kept(settings: BalanceSettings) -> str:
    if settings.balance is None:
        return "the weighted total" if settings.weights else "the total"
    return settings.balance if isinstance(settings.balance, str) else "the stated balance"


def _emits_operators(inputs: tuple[Any, ...], output: Any) -> bool:
    if not torch.is_tensor(output) or output.ndim < 2 or output.shape[-1] != output.shape[-2]:
        return False
    first = inputs[0] if len(inputs) == 1 and torch.is_tensor(inputs[0]) else None
    return not inputs or (first is not None and first.ndim < output.ndim)


def _zeros_and_outputs(_: tuple[Any, ...], outputs: Any) -> tuple[Tensor, Tensor]:
    flat = torch.cat([x.flatten().double() for x in tensors_of(outputs)])
    return torch.zeros_like(flat), flat
