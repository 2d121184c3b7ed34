"""The graphs that together stand for every call of a module on tensors of given shapes.

docs/soundness/capture.md has the argument.
"""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.multiprocessing.reductions import StorageWeakRef

from symverify.budget import Meter
from symverify.errors import InputError, Unsteady, Unsupported, listing
from symverify.graph.capture.functions import FunctionWatch
from symverify.graph.capture.handlers import Handlers
from symverify.graph.capture.memory import Memory
from symverify.graph.capture.origins import current_line
from symverify.graph.capture.provisos import Observations
from symverify.graph.capture.python_calls import watching_python
from symverify.graph.capture.real_calls import fresh, isolated
from symverify.graph.capture.recorder import Recorder, Stopped, require_plain
from symverify.graph.capture.replay import Mode, require_as_unwatched, require_fails_unwatched
from symverify.graph.capture.scripts import intercepting_scripts
from symverify.graph.capture.snapshot import (
    Changes,
    Snapshot,
    geometry,
    reserved,
    snapshot_of,
    storage_of,
)
from symverify.graph.capture.trees import map_tensors, tensors_of
from symverify.graph.nodes import Graph
from symverify.users_code import users_code

Question = Callable[[tuple[Any, ...], Any], Sequence[Tensor]]

# A first call may fill a cache, a second shows what is carried, and a third that nothing else is.
_MOST_CALLS = 4


@dataclass
class _Job:
    module: nn.Module
    inputs: tuple[Any, ...]
    meter: Meter
    question: Question | None
    fixed: Collection[int]
    weights_vary: bool
    modes: list[Mode]
    counting: bool
    complex_numbers: bool
    seen: Observations = field(default_factory=Observations)
    graphs: dict[Hashable, tuple[Graph, tuple[Mode, ...]]] = field(default_factory=dict)
    failing: list[tuple[Mode, ...]] = field(default_factory=list)
    carried: dict[int, StorageWeakRef] = field(default_factory=dict)  # by storage


def capture(
    module: nn.Module,
    inputs: tuple[Any, ...],
    meter: Meter,
    *,
    question: Question | None = None,
    fixed: Collection[int] = (),
    weights_vary: bool = True,
    gradients: bool = True,
    counting: bool = False,
    complex_numbers: bool = False,
) -> list[Graph]:
    """Graphs such that every call, on any tensors like `inputs`, computes one of them.

    Python sees no value that could differ between such calls, so it takes the same path whenever
    its own state is the same. Calls are recorded until that state stops changing, and the tensors
    that they leave behind become arbitrary. The module is then put back as it was.

    The inputs at the positions `fixed` keep their values, as do the weights unless `weights_vary`.
    With `gradients`, calls with autograd on are covered too, in any order with the others.
    With `counting`, a boolean index may vary, and the graphs cover only the calls in which each of
    their `masks` selects as many entries as it did here.
    `question(inputs, outputs)` is recorded after each call. Each graph bears the `provisos` of the
    whole argument. Raises `Unsupported` where that does not hold.
    """
    modes: list[Mode] = [torch.no_grad, torch.enable_grad] if gradients else [torch.no_grad]
    job = _Job(
        module, inputs, meter, question, fixed, weights_vary, modes, counting, complex_numbers
    )
    with isolated():
        _explore(job, ())
        if job.seen.asks_for_inference_mode:
            modes.append(torch.inference_mode)
            _explore(job, ())
        provisos = job.seen.provisos()
        for graph, calls in job.graphs.values():
            require_as_unwatched(graph, module, inputs, calls)
        for calls in job.failing:
            require_fails_unwatched(module, inputs, calls)
    return [replace(graph, provisos=provisos) for graph, _ in job.graphs.values()]


def _explore(job: _Job, earlier: tuple[Mode, ...]) -> None:
    """Record a call in each mode after the calls `earlier`, and go on from any that is not steady."""
    arbitrary = set(job.carried)
    for mode in job.modes:
        calls = (*earlier, mode)
        snapshot = snapshot_of(job.module, job.inputs)
        try:
            changes = _changes_in(job, snapshot, calls, arbitrary)
            if changes and len(calls) == _MOST_CALLS:
                names = dict.fromkeys([*changes.python, *(name for *_, name in changes.tensors)])
                raise Unsteady(f"each call changes {listing(names, 4)}, so a later call may differ")
            if changes:
                _explore(job, calls)
        finally:
            snapshot.restore()


def _changes_in(
    job: _Job, snapshot: Snapshot, calls: tuple[Mode, ...], arbitrary: set[int]
) -> Changes | None:
    """Record the last of `calls`. None if it leaves the next call nothing new."""
    try:
        with calls[-1]():
            graph, memory = _record(job, snapshot)
    except InputError:
        if set(calls) == {torch.no_grad}:
            raise
        job.failing.append(calls)  # such a call has no result
        return None
    unsettled, changes = memory.unsettled(), snapshot.changes()
    if changes.random:
        raise Unsteady("it draws random numbers from a generator of its own, NumPy's or Python's")
    # What a first call sets from constants may be a cache. What changes again is carried.
    changing = [
        new for old, new, _ in changes.tensors if calls[1:] or storage_of(old) == storage_of(new)
    ]
    job.carried |= unsettled | {storage_of(tensor): reserved(tensor) for tensor in changing}
    after = snapshot_of(job.module, job.inputs) if changes.python else snapshot
    kept = after.names.keys() | {storage_of(new) for _, new, _ in changes.tensors}
    _add(job, replace(graph, carried=memory.contents(kept & set(job.carried))).pruned(), calls)
    written = unsettled.keys() & snapshot.names.keys()
    steady = written <= arbitrary and _is_steady(changes, arbitrary, snapshot.references)
    return None if steady else changes


def _add(job: _Job, graph: Graph, calls: tuple[Mode, ...]) -> None:
    key, with_gradients = graph.fingerprint(), torch.enable_grad in calls
    if key not in job.graphs or (job.graphs[key][0].with_gradients and not with_gradients):
        job.graphs[key] = replace(graph, with_gradients=with_gradients), calls


def _is_steady(changes: Changes, arbitrary: set[int], references: Counter[int]) -> bool:
    """Whether the next call starts as this one did, apart from tensors taken to be arbitrary.

    Tensors that shared memory must still do so, and no others, since the graph relied on that.
    """
    if changes.python:
        return False
    moves: Counter[tuple[int, int]] = Counter()
    for old, new, _ in changes.tensors:
        if storage_of(old) not in arbitrary or _form(old) != _form(new):
            return False
        if storage_of(old) != storage_of(new):
            moves[storage_of(old), storage_of(new)] += 1
    one_to_one = len(moves) == len({old for old, _ in moves}) == len({new for _, new in moves})
    return one_to_one and all(
        times == references[old] and not references[new] for (old, new), times in moves.items()
    )


def _form(tensor: Tensor) -> tuple[Any, ...]:
    return geometry(tensor), tensor.device


def _record(job: _Job, snapshot: Snapshot) -> tuple[Graph, Memory]:
    paths = {id(part): path for path, part in job.module.named_modules()}
    where = partial(current_line, sys._getframe(), paths)
    memory = Memory(snapshot, set(job.carried), where, weights_vary=job.weights_vary)
    recorder, inputs = Recorder(memory, job.meter, Handlers(sys._getframe())), fresh(job.inputs)
    recorder.masks = [] if job.counting else None
    sources = []
    for position, given in enumerate(inputs):
        for tensor in tensors_of(given):
            require_plain(tensor)
            sources.append(
                memory.source("input", tensor, str(position), fixed=position in job.fixed)
            )
            memory.allocate(tensor, sources[-1])

    def nodes_of(values: Any) -> tuple[int, ...]:
        return tuple(recorder.aside(lambda: list(map(memory.read, tensors_of(values)))))

    try:
        with (
            suppress(Stopped),
            users_code(f"calling {type(job.module).__name__}"),
            intercepting_scripts(recorder.aside),
            recorder,
            FunctionWatch(recorder),
            watching_python(recorder, snapshot),
        ):
            passed = recorder.aside(lambda: _copies(inputs, memory))
            returned = job.module(*passed)
            outputs, boundary = nodes_of(returned), len(memory.nodes)
            recorder.aside(lambda: job.seen.add(recorder, snapshot, passed, returned))
            answers = nodes_of(job.question(inputs, returned)) if job.question else ()
    except InputError:
        if not recorder.failure:  # C code may have turned `Stopped` into an error of its own
            raise
    if recorder.failure:
        raise recorder.failure
    if not job.complex_numbers and any(node.dtype.is_complex for node in memory.nodes):
        raise Unsupported("it uses complex numbers")
    graph = Graph(tuple(memory.nodes), tuple(sources), outputs, answers, boundary)
    return replace(graph, masks=tuple(dict.fromkeys(recorder.masks or ()))), memory


def _copies(inputs: tuple[Any, ...], memory: Memory) -> Any:
    """The module gets copies, so that the question sees the inputs as they were."""

    def copy(tensor: Tensor) -> Tensor:
        copied = tensor.clone()
        memory.allocate(copied, memory.read(tensor))
        return copied

    return map_tensors(copy, inputs)
