"""Other people's layers, unmodified. Each test needs its package, from the `recipes` extra."""

import pytest
import torch
from torch import nn

from symverify import prove_equivariance

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_torchs_transformer_layers():
    layer, inputs = (
        nn.TransformerDecoderLayer(8, 2, 16).eval(),
        (torch.randn(5, 2, 8), torch.randn(6, 2, 8)),
    )
    for acts in ("items(0), fixed -> items(0)", "fixed, items(0) -> fixed"):
        assert prove_equivariance(layer, "Sn", inputs=inputs, acts=acts)


@pytest.mark.parametrize("options", [{}, {"num_nearest_neighbors": 3, "norm_coors": True}])
def test_egnn(options):
    layer = pytest.importorskip("egnn_pytorch").EGNN(dim=8, **options).eval()
    both = "items(1), items(1) + point(2)"
    inputs = torch.randn(1, 6, 8), torch.randn(1, 6, 3)
    assert prove_equivariance(layer, "Sn x E(3)", inputs=inputs, acts=f"{both} -> {both}")


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv", "GINConv"])
def test_graph_layers(name):
    build = getattr(pytest.importorskip("torch_geometric.nn"), name)
    layer = build(nn.Linear(4, 5)) if name == "GINConv" else build(4, 5)
    inputs = torch.randn(7, 4), torch.randint(7, (2, 20))
    assert prove_equivariance(layer.eval(), "Sn", inputs=inputs, acts="items(0), index -> items(0)")


def test_a_steerable_network():
    e2, spaces = pytest.importorskip("e2cnn.nn"), pytest.importorskip("e2cnn.gspaces")

    class Steerable(nn.Module):
        def __init__(self):
            super().__init__()
            space = spaces.Rot2dOnR2(4)
            self.pixels = e2.FieldType(space, [space.trivial_repr])
            fields = e2.FieldType(space, 3 * [space.regular_repr])
            self.layers = e2.SequentialModule(
                e2.R2Conv(self.pixels, fields, 5, padding=2),
                e2.ReLU(fields),
                e2.PointwiseMaxPool(fields, 2),
                e2.R2Conv(fields, fields, 3),
            )

        def forward(self, image):
            return self.layers(e2.GeometricTensor(image, self.pixels)).tensor

    network, acts = Steerable(), "grid(2,3) -> grid(2,3) + regular(1)"
    for side, verdict in ((12, "proved"), (11, "refuted")):
        report = prove_equivariance(network, "C4", inputs=torch.randn(1, 1, side, side), acts=acts)
        assert report.verdict == verdict
