import torch
from sample_modules import Formula

from symverify.budget import Meter
from symverify.graph.capture.calls import capture
from symverify.graph.run import run

X = torch.tensor([[1.0, 2, 3], [4, 5, 6]])


def assert_runs_as(module):
    (graph,) = capture(module, (X,), Meter(), gradients=False)
    torch.testing.assert_close(run(graph, {graph.inputs[0]: X})[graph.outputs[0]], module(X))


def test_a_graph_keeps_its_weights():
    assert_runs_as(Formula(lambda x, z: x * z[:, 0]))


def test_a_constant_that_is_read_by_its_strides_is_read_as_it_lay():
    def function(x, _):
        turned = torch.tensor([[1.0, 2, 3], [4, 5, 6]]).t()
        return x * turned.as_strided((3,), (1,))

    assert_runs_as(Formula(function))
