"""Other people's layers, unmodified. Each test needs its package, from the `recipes` extra."""

import pytest
import torch
from forging import document
from torch import nn

from symverify import prove_equivariance
from symverify.checker.recheck import recheck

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


def irreps_proof(module, inputs, output):
    examples = tuple(irreps.randn(4, -1) for irreps in inputs)
    acts = ", ".join(f"irreps(1, {irreps})" for irreps in inputs) + f" -> irreps(1, {output})"
    return prove_equivariance(module.eval(), "O(3)", inputs=examples, acts=acts)


def test_e3nns_layers():
    o3, layers = pytest.importorskip("e3nn.o3"), pytest.importorskip("e3nn.nn")
    gate = layers.Gate("2x0e+0o", [torch.relu, torch.tanh], "2x0e", [torch.sigmoid], "1o+2e")
    for module in (gate, o3.Linear("2x0e+2x1o+2e", "0e+1o+1e+2x2e", biases=True)):
        assert irreps_proof(module, [module.irreps_in], module.irreps_out)
    product = o3.FullyConnectedTensorProduct("2x1o+5o", "1o+6e", "2x1e+2e+6o")
    inputs = product.irreps_in1, product.irreps_in2
    assert irreps_proof(product, inputs, product.irreps_out).claims_of("snap")
    assert irreps_proof(product, inputs, "2x1o+2e+6o").verdict == "refuted"


def test_a_convolution_of_e3nns_parts():
    o3 = pytest.importorskip("e3nn.o3")

    class Convolution(nn.Module):
        def __init__(self):
            super().__init__()
            self.product = o3.FullyConnectedTensorProduct(
                "2x0e+1o", "0e+1o+2e+3o", "1o+2e", shared_weights=False
            )
            self.radial = nn.Sequential(
                nn.Linear(1, 8), nn.SiLU(), nn.Linear(8, self.product.weight_numel)
            )

        def forward(self, features, positions, edges):
            offsets = positions[edges[0]] - positions[edges[1]]
            harmonics = o3.spherical_harmonics([0, 1, 2, 3], offsets, normalize=True)
            weights = self.radial(offsets.norm(dim=1, keepdim=True))
            messages = self.product(features[edges[0]], harmonics, weights)
            return messages.new_zeros(len(features), 8).index_add(0, edges[1], messages)

    inputs = torch.randn(6, 5), torch.randn(6, 3), torch.randint(6, (2, 14))
    acts = (
        "items(0) + irreps(1, 2x0e+1o), items(0) + point(1), index -> items(0) + irreps(1, 1o+2e)"
    )
    report = prove_equivariance(Convolution(), "Sn x E(3)", inputs=inputs, acts=acts)
    assert report
    assert recheck(document(report)).status == 0
