"""Ways in which another call could differ that no operation of the recorded one shows."""

import contextlib
import dataclasses
import importlib
import inspect
import random
import sys
import types
from functools import lru_cache, partial

import pytest
import torch
from sample_modules import Formula
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.checkpoint import checkpoint

from symverify.budget import Meter
from symverify.errors import InputError, Unsteady, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call, evaluating
from symverify.graph.nodes import Provisos
from symverify.graph.run import run

X = torch.tensor([[1.0, 2, 3], [4, 5, 6]])
TABLE = torch.eye(3)
CACHE = {}
COUNTS = types.SimpleNamespace(calls=0)
STEP = 0


class Forward(nn.Module):
    """`function(module, *inputs)`, with one weight and one buffer."""

    def __init__(self, function):
        super().__init__()
        self.function, self.weight, self.last = function, nn.Parameter(torch.eye(3)), None
        self.register_buffer("kept", torch.zeros(2, 3))

    def forward(self, *inputs):
        return self.function(self, *inputs)


def graphs(module, *inputs):
    return capture(module, inputs or (X,), Meter())


def factors(module):
    return {n.arguments["other"] for g in graphs(module) for n in g.nodes if n.op == "mul.Tensor"}


def in_except(risky):
    try:
        return risky()
    except (RuntimeError, IndexError):
        return None


def in_finally(risky):
    try:
        risky()
    finally:
        return  # noqa: B012


def in_suppress(risky):
    with torch.no_grad(), contextlib.suppress(RuntimeError):
        return risky()


def in_exit_stack(risky):
    with contextlib.ExitStack() as stack:
        stack.push(lambda *_: True)
        return risky()


@contextlib.contextmanager
def forgiving():
    with contextlib.suppress(RuntimeError):
        yield


@contextlib.contextmanager
def tidy():
    try:
        yield
    finally:
        len("")


def reworded(risky):
    try:
        with torch.no_grad(), contextlib.nullcontext(), tidy():
            return risky()
    except RuntimeError as error:
        raise ValueError("a clearer message") from error


def guarded(guard, risky):
    return Forward(lambda _, x: (guard(lambda: risky(x)), x)[1])


@pytest.mark.parametrize(
    "guard", [in_except, in_finally, in_suppress, in_exit_stack, forgiving()(lambda risky: risky())]
)
def test_an_exception_that_may_be_caught_is_a_branch(guard):
    with pytest.raises(Unsupported, match="may be caught"):
        graphs(guarded(guard, lambda x: TABLE[x.long() % 3]))
    assert graphs(guarded(guard, lambda x: (x @ TABLE).softmax(-1)[:, torch.arange(2)] / x.sum()))


@pytest.mark.parametrize(
    "risky",
    [
        lambda x: torch.linalg.cholesky(x @ x.T),
        lambda x: nn.functional.embedding(x.long() % 3, TABLE),
        lambda x: nn.functional.one_hot(x.long(), 7),
        lambda x: 6 // x.long(),
        lambda x: torch.multinomial(x, 1),
    ],
)
def test_what_raises_on_values_is_refused_only_where_it_is_caught(risky):
    with pytest.raises(Unsupported, match="may be caught"):
        graphs(guarded(in_except, risky))
    assert graphs(guarded(reworded, risky))


@pytest.mark.parametrize(
    "function",
    [
        lambda _, x, n: torch.tensor_split(x, n, dim=1)[0],
        lambda _, x, n: torch.tensor_split(n, n[:1])[0],
        lambda _, x, n: pack_padded_sequence(x, n, batch_first=True).data,
    ],
)
def test_values_that_torch_reads_for_a_shape_must_be_fixed(function):
    inputs = X, torch.tensor([2, 2])
    with pytest.raises(Unsupported, match="hands Python"):
        graphs(Forward(function), *inputs)
    assert capture(Forward(function), inputs, Meter(), fixed=[1])


def test_a_tensor_may_lend_its_shape():
    def function(x, z):
        like = z[:, 0]
        lent = x.view_as(like).expand_as(like).type_as(z).to(z).reshape_as(like)
        return lent + z.new_tensor([0.0]) + torch.zeros_like(like) + z.new_ones(3)

    assert graphs(Formula(function))


def by_dictionary(module, x):
    if module not in CACHE:
        CACHE[module] = module.weight.relu()
    return x @ CACHE[module]


@lru_cache
def matrix(module):
    return module.weight.relu()


@pytest.mark.parametrize("function", [by_dictionary, lambda module, x: x @ matrix(module)])
def test_a_real_call_leaves_nothing_in_a_global_cache(function):
    module = Forward(function)
    call(module, (X,))
    found = graphs(module)
    assert all({"weight", "state"} & {node.op for node in graph.nodes} for graph in found)
    assert found[0].provisos.held == ()
    assert module(X).requires_grad


def imported(monkeypatch, folder, name, source):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(folder)
    module = importlib.import_module(name)
    monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, name, module)
    return module


def test_an_installed_package_keeps_none_of_the_calls_tensors(monkeypatch, tmp_path):
    source = "KEPT = {}\ndef scaled(m, x):\n    return x @ KEPT.setdefault(m, m.weight.relu())\n"
    package = imported(monkeypatch, tmp_path / "site-packages", "keeps_weights", source)
    call(Forward(package.scaled), (X,))
    assert package.KEPT == {}


@pytest.mark.parametrize("name", ["logging_helpers", "typing_helpers"])
def test_a_users_file_is_no_library_for_its_name(monkeypatch, tmp_path, name):
    source = "class Progress:\n    step = 0\n    def tick(self):\n        self.step += 1\n"
    progress = imported(monkeypatch, tmp_path, name, source).Progress()
    with pytest.raises(Unsteady, match="step"):
        graphs(Forward(lambda _, x: progress.tick() or x))
    assert progress.step == 0


def by_string(_, x):
    globals()["STEP"] += 1
    return x


def by_new_name(_, x):
    globals()["made" + "_here".lower()] = globals().get("MADE_HERE".lower(), 0) + 1
    return x


def by_own_module(_, x):
    getattr(sys.modules[__name__], "counts".upper()).calls += 1
    return x


@pytest.mark.parametrize("function", [by_string, by_new_name, by_own_module])
def test_globals_reached_by_a_string_are_watched(function, monkeypatch, tmp_path):
    source = "import sys, types\nSTEP, COUNTS = 0, types.SimpleNamespace(calls=0)\n"
    file = imported(monkeypatch, tmp_path, function.__name__, source + inspect.getsource(function))
    with pytest.raises(Unsteady, match="each call changes"):
        graphs(Forward(getattr(file, function.__name__)))
    assert (file.STEP, file.COUNTS.calls, hasattr(file, "made_here")) == (0, 0, False)


def test_a_held_python_module_is_watched_whole_under_getattr(monkeypatch, tmp_path):
    file = imported(monkeypatch, tmp_path, "held_counts", "a_calls = 0\n")

    def function(_, x, prefix="a"):
        setattr(file, f"{prefix}_calls", getattr(file, f"{prefix}_calls") + 1)
        return x

    with pytest.raises(Unsteady, match="a_calls"):
        graphs(Forward(function))


def test_a_file_is_state_if_it_is_read(tmp_path):
    (tmp_path / "schedule").write_text("1\n" * 100)
    with (tmp_path / "schedule").open("rb") as file, (tmp_path / "log").open("w") as log:
        module = Forward(lambda _, x: x)
        module.files = file, log
        assert graphs(module)
        with pytest.raises(Unsteady, match="each call changes"):
            graphs(Forward(lambda _, x: x * int(next(file))))


def test_modes_are_recorded_in_any_order():
    def function(module, x):
        if torch.is_grad_enabled():
            module.last = True
            return x * 2
        return x * (3 if module.last else 4)

    assert factors(Forward(function)) == {2, 3, 4}
    assert factors(Forward(lambda _, x: x * (2 + torch.is_inference_mode_enabled()))) == {2, 3}


def test_a_buffer_that_only_calls_with_gradients_write_is_arbitrary_in_the_others():
    def function(module, x):
        if not torch.is_grad_enabled():
            return x * module.kept
        module.kept.copy_(0 * x)
        return x

    found = [{node.op for node in graph.nodes} for graph in graphs(Forward(function))]
    assert any({"state", "mul.Tensor"} <= ops for ops in found)


def test_a_compiled_module_may_not_ask_whether_it_is():
    module = Forward(lambda _, x: x * (2 + torch.compiler.is_compiling()))
    assert graphs(module)[0].provisos == Provisos(settings=("is_compiling",))
    with pytest.raises(Unsupported, match="compiled"):
        graphs(torch.compile(module, backend="eager"))
    assert graphs(torch.compile(Forward(lambda _, x: x * 2), backend="eager"))


def into_buffer(module, x):
    return module.kept.zero_().add_(x.detach())


def remembered(module, x):
    if x is not module.last:
        module.last = x.flip(-1)
    return module.last


@dataclasses.dataclass
class Result:
    value: object


@pytest.mark.parametrize(
    ("function", "count", "expected"),
    [
        (lambda m, x, y: x @ m.weight + (y if y is not None else 0), 2, Provisos()),
        (lambda m, x: (x, torch.is_tensor(m.last), torch.jit.is_scripting(), 3), 1, Provisos()),
        (lambda m, x: x.mul_(2), 1, Provisos()),
        (lambda m, x: x @ torch.tensor([0.5, 1, 2]) + torch.eye(2), 1, Provisos()),
        (lambda m, x: x + m.kept, 1, Provisos(held=("kept",))),
        (lambda m, x: x if TABLE.any() else -x, 1, Provisos(held=("TABLE",))),
        (lambda m, x, y: x.add_(y), 2, Provisos(apart=True)),
        (lambda m, x, y: x if x is y else y, 2, Provisos(apart=True)),
        (lambda m, x, y: x * len({x, y}), 2, Provisos(apart=True)),
        (lambda m, x, y: x if id(x) == id(y) else y, 2, Provisos(apart=True)),
        (into_buffer, 1, Provisos(apart=True, reuses_output=True)),
        (remembered, 1, Provisos(apart=True, reuses_output=True)),
        (lambda m, x: x * torch.is_autocast_enabled(), 1, Provisos(settings=("is_autocast_enabled",))),
        (lambda m, x: (x, None, lambda: -x), 1, Provisos(opaque=("function",))),
        (lambda m, x: Result([Result(x)]), 1, Provisos()),
    ],
)  # fmt: skip
def test_provisos_name_what_the_graphs_take_for_granted(function, count, expected):
    assert graphs(Forward(function), *[X] * count)[0].provisos == expected


def test_tensors_in_dataclasses_are_inputs_and_outputs():
    (graph,) = graphs(Forward(lambda _, given: (given.value, Result(-given.value))), Result(X))
    assert [graph.nodes[node].op for node in graph.outputs] == ["input", "neg.default"]


def test_a_call_that_differs_when_it_is_not_watched_is_refused():
    with pytest.raises(Unsupported, match="not being recorded"):
        graphs(Forward(lambda _, x: x * (2 + torch.overrides.has_torch_function((x,)))))


def test_a_mode_is_left_out_only_if_real_calls_fail_in_it():
    def fails_with_gradients(watched_only):
        def function(_, x):
            watched = torch.overrides.has_torch_function((x,))
            if torch.is_grad_enabled() and (watched or not watched_only):
                raise RuntimeError
            return x

        return Forward(function)

    assert graphs(fails_with_gradients(False))
    with pytest.raises(Unsupported, match="succeeds otherwise"):
        graphs(fails_with_gradients(True))


class NoAttention(nn.TransformerEncoderLayer):
    def _sa_block(self, x, *args, **kwargs):
        return torch.zeros_like(x)


def test_an_encoder_layer_that_the_fused_kernel_would_not_follow_is_refused():
    x = torch.ones(1, 2, 4)
    swapped = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    assert graphs(swapped.eval(), x)
    swapped.activation = torch.tanh
    for layer in (swapped, NoAttention(4, 2, 8, batch_first=True)):
        with pytest.raises(Unsupported, match="fused"):
            graphs(layer.eval(), x)
    assert graphs(NoAttention(4, 2, 8).eval(), x)


def test_a_lazy_module_is_refused_unharmed():
    module = nn.LazyLinear(3)
    for attempt in (lambda: call(module, (X,)), lambda: graphs(module)):
        with pytest.raises(InputError, match="Call it once"):
            attempt()
    module.load_state_dict(nn.Linear(3, 3).state_dict())
    assert graphs(module)
    assert module(X).shape == (2, 3)


def test_what_evaluation_mode_merges_is_undone():
    class Merging(nn.Linear):
        merged = False

        def train(self, mode=True):
            self.weight.data += -1 if mode else 1
            self.merged = not mode
            return super().train(mode)

    module = Merging(3, 3)
    weight = module.weight.detach().clone()
    with evaluating(module):
        assert module.merged
    assert (module.training, module.merged, module.weight.equal(weight)) == (True, False, True)


@pytest.mark.filterwarnings("ignore:None of the inputs")
def test_machinery_for_training_does_no_harm():
    module = Formula(lambda x, z: checkpoint(torch.tanh, x, use_reentrant=True) + z[:, 0])
    module.layer.register_full_backward_hook(lambda *_: None)
    module.batches = (batch for batch in range(3))
    assert graphs(module)


def doubled(x):
    return 2 * x


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this Torch has no TorchScript")
def test_torchscript_is_refused_only_where_it_may_run():
    scripted = torch.jit.script(doubled)
    bound, layer = scripted.__call__, torch.jit.script(nn.ReLU())
    assert factors(Forward(lambda m, x: x * 3 if m.last is None else scripted(x))) == {3}
    for function in (
        lambda _, x: scripted(x),
        lambda _, x: next(map(scripted, [x])),
        lambda _, x: bound(x),
        lambda _, x: layer(x),
    ):
        with pytest.raises(Unsupported, match="TorchScript"):
            graphs(Forward(function))
    assert torch.equal(scripted(X), 2 * X)


def test_a_tensor_kept_from_the_weights_is_taken_at_its_present_value():
    module = Forward(lambda m, x: x @ m.last)
    module.last = 2 * module.weight
    assert graphs(module)[0].provisos.held == ("last",)
    module.last = module.weight.t()
    assert graphs(module)[0].provisos.held == ()


def test_statistics_that_an_operation_updates_depend_on_its_operands():
    def renormalised(m, x):
        m.norm(x)
        return m.norm.running_mean + m.norm.running_var

    module = Forward(renormalised)
    module.norm = nn.BatchNorm1d(3)
    found = graphs(module)
    assert all(graph.inputs[0] in graph.beneath(graph.outputs) for graph in found)
    first = found[0]
    replayed = run(first, {first.inputs[0]: X * X})[first.outputs[0]]
    torch.testing.assert_close(replayed, call(module, (X * X,)))


@pytest.mark.parametrize("risky", [TABLE.__getitem__, lambda i: nn.functional.one_hot(i, 3)])
def test_a_mode_that_fails_only_on_the_examples_values_is_not_left_out(risky):
    module = Forward(lambda _, x, index: risky(index) if torch.is_grad_enabled() else x)
    with pytest.raises(Unsupported, match="raises on the examples"):
        graphs(module, X, torch.tensor([9, 9]))


def test_an_encoder_that_takes_padding_to_be_last_is_refused():
    def padded(nested):
        layer = nn.TransformerEncoderLayer(4, 2, 4, batch_first=True)
        module = Forward(lambda m, x, mask: m.stack(x, src_key_padding_mask=mask))
        module.stack = nn.TransformerEncoder(layer, 1, None, nested, mask_check=False)
        return graphs(module.eval(), torch.ones(1, 3, 4), torch.zeros(1, 3, dtype=torch.bool))

    assert padded(nested=False)
    with pytest.raises(Unsupported, match="mask_check=False"):
        padded(nested=True)


def test_an_autograd_function_may_not_ask_which_inputs_need_gradients():
    class Scaled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * (2 if ctx.needs_input_grad[0] else 1)

    with pytest.raises(Unsupported, match="needs_input_grad"):
        graphs(Forward(lambda _, x: Scaled.apply(x)))


@pytest.mark.parametrize("draw", [partial(random.random), partial(random.Random(0).random)])
def test_a_draw_that_only_compiled_code_makes_is_seen(draw):
    with pytest.raises(Unsteady, match="random"):
        graphs(Forward(lambda _, x: x * (2 if draw() < 1e-9 else 1)))


def test_freezing_a_weight_is_a_change_of_state():
    def freezing(m, x):
        factor = 1 if m.weight.requires_grad else 2
        m.weight.requires_grad_(False)
        return x * factor

    module = Forward(freezing)
    assert factors(module) == {1, 2}
    assert module.weight.requires_grad
