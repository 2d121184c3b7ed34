"""A graph is what the module computes on every call, or there is no graph."""

import itertools
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from graph.programs import EXAMPLE, SEEDS, program, states
from sample_modules import Formula
from torch import nn

from symverify.budget import Meter
from symverify.errors import Unsteady, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.run import run

X = torch.tensor([[1.0, 2, 3], [4, 5, 6]])
CALLS = 0
LOG = []


def graphs(module, inputs=(X,)):
    return capture(module, inputs, Meter())


def sources(module, role):
    return {node.name for graph in graphs(module) for node in graph.nodes if node.op == role}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_graph_agrees_with_eager_runs_on_other_inputs_and_weights(seed):
    module = program(seed)
    (graph,) = capture(module, EXAMPLE, Meter(), gradients=False)
    for x in states(seed):
        weights = {name: torch.randn_like(p) for name, p in module.named_parameters()}
        module.load_state_dict(weights)
        given = {i: weights[n.name] for i, n in enumerate(graph.nodes) if n.op == "weight"}
        values = run(graph, given | {graph.inputs[0]: x})
        with torch.no_grad():
            expected = module(x.t().contiguous().t())
        torch.testing.assert_close(values[graph.outputs[0]], expected, equal_nan=True)


def through_numpy(x, z):
    y = torch.zeros(2, 3)
    seen = y.numpy()
    y.copy_(x)
    return x * float(seen[0, 0])


def in_a_thread(x, z):
    found = []
    thread = threading.Thread(target=lambda: found.append(x * 2))
    thread.start()
    thread.join()
    return found[0]


def swallowed(x, z):
    try:
        return x if x.sum() < 1e20 else 2 * x
    except BaseException:
        return x


def overlapping(x, z):
    y = torch.cat([x, x], 1)
    y.unfold(1, 3, 1).mul_(2)
    return y[:, :3]


def maybe_a_copy(x, z):
    x.reshape(-1).mul_(2)
    return x


def maybe_the_same(x, z):
    x.contiguous().mul_(2)
    return x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x, z: x if x.sum() < 1e20 else 2 * x, "hands Python"),
        (lambda x, z: x * z[0, 0, 0].item(), "hands Python"),
        (lambda x, z: torch.tensor(x.tolist()), "tolist"),
        (lambda x, z: torch.from_numpy(x.detach().numpy().copy()), "numpy"),
        (lambda x, z: x * torch.tensor([x[0, 0], x[0, 1], x[0, 2]]), "list of tensors"),
        (lambda x, z: x * torch.Tensor([x[0, 0]]), "hands Python"),
        (lambda x, z: x[:, [x.argmax() % 3, x.argmin() % 3]], "hands Python"),
        (lambda x, z: x * len(x[x > 0]), "shape that index returns"),
        (lambda x, z: x * len(str(x)), "repr"),
        (lambda x, z: x if torch.equal(x, z[:, 0]) else -x, "equal"),
        (lambda x, z: x if x.is_contiguous() else 2 * x, "is_contiguous"),
        (lambda x, z: x if x.data_ptr() % 64 else 2 * x, "data_ptr"),
        (lambda x, z: x.clone().apply_(lambda v: min(v, 1e9)), "out of sight"),
        (lambda x, z: x.as_strided((2, 3), (3, 1)), "lies in memory"),
        (lambda x, z: x.view(torch.int32).view(torch.float32), "bits"),
        (lambda x, z: x if time.time() < 1e12 else 2 * x, "time.time"),
        (lambda x, z: x.to_sparse().to_dense(), "sparse"),
        (lambda x, z: x[0].add_(x.t().flatten()[:3]) + z[0].add_(z[0].t()).sum(), "reads|reshape"),
        (through_numpy, "NumPy"),
        (in_a_thread, "_thread"),
        (swallowed, "hands Python"),
        (overlapping, "overlap"),
        (maybe_a_copy, "lies in memory"),
        (maybe_the_same, "lies in memory"),
    ],
)
def test_what_could_differ_in_another_call_is_refused(function, cause):
    with pytest.raises(Unsupported, match=cause):
        graphs(Formula(function))
    assert sys.getprofile() is None


def by_global(x, z):
    global CALLS
    CALLS += 1
    return x


def by_list(x, z):
    LOG.append(1)
    return x


def by_closure():
    calls = 0

    def function(x, z):
        nonlocal calls
        calls += 1
        return x

    return function


def by_default(x, z, seen=SimpleNamespace(calls=np.zeros(1))):  # noqa: B008
    seen.calls += 1
    return x


@lru_cache
def cached_list():
    return []


class ByClass(nn.Module):
    calls = 0

    def forward(self, x):
        type(self).calls += 1
        return x


class ByAttribute(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x


@pytest.mark.parametrize(
    "function",
    [
        by_global,
        by_list,
        by_closure(),
        by_default,
        lambda x, z: cached_list().append(1) or x,
        lambda x, z, counter=itertools.count(): x * (next(counter) < 100),  # noqa: B008
        lambda x, z: x * (random.random() < 2),
        lambda x, z: x * (np.random.rand() < 2),
        lambda x, z: x * (np.random.default_rng().random() < 2),
        lambda x, z, rng=np.random.default_rng(0): x * (rng.random() < 2),  # noqa: B008
        lambda x, z: x if torch.rand(()) < 2 else 2 * x,
    ],
)
def test_counters_and_random_branches_are_refused(function):
    with pytest.raises(Unsteady):
        graphs(Formula(function))


def test_a_refused_module_is_left_as_it_was():
    for module in (ByClass(), ByAttribute(), Formula(by_global), Formula(by_list)):
        with pytest.raises(Unsteady, match=r"(?i)each call changes .*(calls|LOG)"):
            graphs(module)
        assert (getattr(module, "calls", 0), CALLS, LOG) == (0, 0, [])


class Keeps(nn.Module):
    def __init__(self, update):
        super().__init__()
        self.update, self.cache = update, None
        self.register_buffer("kept", torch.zeros(3))

    def forward(self, x):
        result = x + self.kept
        self.update(self, x)
        return result


@pytest.mark.parametrize(
    "update",
    [
        lambda m, x: setattr(m, "kept", m.kept + 1),
        lambda m, x: setattr(m, "kept", 0 * x[0]),
        lambda m, x: m.kept.add_(1),
        lambda m, x: m.kept.add_(0 * x[0]),
        lambda m, x: m.kept.mul_(2).add_((x[0] > 1e9).float()),
        lambda m, x: setattr(m.kept, "data", m.kept + 1),
    ],
)
def test_what_calls_leave_behind_is_arbitrary(update):
    module = Keeps(update)
    kept = module.kept
    assert sources(module, "state") == {"kept"}
    once = capture(module, (X,), Meter(), gradients=False)
    assert any(node.op == "state" for graph in once for node in graph.nodes)
    assert module.kept is kept
    assert not kept.any()


def test_a_counter_that_numpy_writes_is_seen():
    module = Keeps(lambda m, x: m.kept.numpy().__iadd__(1))
    with pytest.raises(Unsupported, match="earlier calls"):
        graphs(module)
    assert not module.kept.any()


def test_caches_and_values_kept_for_logging_do_no_harm():
    def fill(module, x):
        module.last = x.softmax(-1)
        if module.cache is None:
            module.cache = torch.ones(3)

    module = Keeps(fill)
    assert not sources(module, "state")
    assert (module.cache, hasattr(module, "last")) == (None, False)
    assert graphs(Formula(lambda x, z: x * len(torch.ones(3).tolist()) * torch.ones(()).item()))


def test_first_calls_and_calls_with_gradients_have_graphs_of_their_own():
    class Once(nn.Module):
        first = True

        def forward(self, x):
            scale, self.first = 2 if self.first else 3, False
            return x * scale

    for module in (Once(), Formula(lambda x, z: x * (2 if torch.is_grad_enabled() else 3))):
        assert {graph.nodes[-1].arguments["other"] for graph in graphs(module)} == {2, 3}


def test_weights_are_found_wherever_they_are_kept():
    module, outside = Formula(lambda x, z: x + module.extras[0].data + outside), nn.Parameter(X)
    module.extras = [nn.Parameter(torch.zeros(3))]
    assert len(sources(module, "weight")) == 2
    assert "extras.0" in sources(module, "weight")
    module.function = lambda x, z: module.layer.bias.data.clamp_(0, 0)[:3] + x
    with pytest.raises(Unsupported, match=r"writes to the weight layer\.bias"):
        graphs(module)
    assert module.layer.bias.all()


def test_hooks_are_part_of_the_graph():
    module = nn.Sequential(nn.Identity())
    module.register_forward_hook(lambda _, __, y: y * 2)
    assert graphs(module)[0].nodes[-1].op == "mul.Tensor"


def test_inputs_generators_and_running_statistics_are_left_alone():
    class Busy(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm1d(3)

        def forward(self, x, steps):
            steps += 1
            return nn.functional.dropout(self.norm(x)) * steps + self.norm.running_mean

    module, steps, generator = Busy(), torch.tensor(1), torch.get_rng_state()
    found = graphs(module, (X, steps))
    assert any(node.op == "state" for graph in found for node in graph.nodes)
    assert (steps, module.norm.num_batches_tracked, module.norm.running_mean.any()) == (1, 0, False)
    assert torch.equal(generator, torch.get_rng_state())


def test_torchs_own_layers_are_captured_with_their_lines():
    layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 1).eval()
    mask = nn.Transformer.generate_square_subsequent_mask(3)
    x = torch.randn(2, 3, 4)
    (graph,) = capture(encoder, (x, mask), Meter(), fixed=[1], gradients=False)
    torch.testing.assert_close(run(graph, {})[graph.outputs[0]], encoder(x, mask))
    assert "layers.0.linear1" in {node.line.module for node in graph.nodes}
    (graph,) = graphs(Formula(lambda x, z: x.tanh()))
    line = graph.nodes[-1].line
    assert (line.file[-15:], line.number) == ("test_capture.py", sys._getframe().f_lineno - 2)


def test_threads_capture_one_module_at_once():
    module, stdout = Keeps(lambda m, x: print(m.kept.add_(1).shape)), sys.stdout
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: sources(module, "state"), range(8)))
    assert found == [{"kept"}] * 8
    assert (sys.stdout is stdout, module.kept.any()) == (True, False)
