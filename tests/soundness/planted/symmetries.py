"""Random stacks of layers that have a symmetry, about half with one layer that may break it.

The truth comes from runs in float64, with the groups' actions written out afresh here.
"""

import copy
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn

import symverify

WIDTH = 4


def edge_sum(x, edges, values):
    return torch.zeros_like(x).index_add(0, edges[1], values)


def masked_mean(x, keep):
    return (x * keep).sum(1, keepdim=True) / (1 + keep.sum(1, keepdim=True))


def overwritten(x, where, values):
    x = x.clone()
    x[where] = values
    return x


def turned(w):
    """A kernel from fields of four to fields of four."""
    return (
        torch.stack([w.rot90(k, (3, 4)).roll(k, 2) for k in range(4)], 1)
        .flatten(0, 1)
        .flatten(1, 2)
    )


def round_kernel(w):
    w = w + w.flip(-1)
    w = w + w.flip(-2)
    return w + w.mT


def circular(x, *pad):
    return F.pad(x, pad, mode="circular")


def quadrupoles():
    """Symmetric matrices with no trace, whose quadratic forms are e3nn's harmonics of degree 2."""
    basis = torch.zeros(5, 3, 3, dtype=torch.float64)
    for row, (i, j) in {0: (0, 2), 1: (0, 1), 3: (1, 2)}.items():
        basis[row, i, j] = basis[row, j, i] = 1
    basis[2], basis[4] = torch.tensor([[-1, 2, -1], [-1, 0, 1]]).diag_embed()
    return basis / basis.flatten(1).norm(dim=1)[:, None, None]


QUADRUPOLES = quadrupoles()
MIXED = "1x0e+2x1o+1x2e"


def on_irreps(change):
    """A layer that replaces some of the number `s`, the vectors `v` and the quadrupole `q`."""

    def layer(x, p, e):
        parts = {"s": x[:, :1], "v": x[:, 1:7].unflatten(1, (2, 3)), "q": x[:, 7:]}
        parts |= change(p=p, c=QUADRUPOLES.to(x), **parts)
        return torch.cat([part.flatten(1) for part in parts.values()], 1)

    return layer


def harmonics(v, slip=1):
    x, y, z = F.normalize(v, dim=-1).unbind(-1)
    root = 3**0.5
    polar = y * y - (x * x + z * z) / 2 * slip
    return torch.stack([root * x * z, root * x * y, polar, root * y * z, root / 2 * (z * z - x * x)], -1)  # fmt: skip


def crossed(a, b, sign=-1):
    pairs = ((1, 2), (2, 0), (0, 1))
    return torch.stack([a[:, i] * b[:, j] + sign * a[:, j] * b[:, i] for i, j in pairs], 1)


def cubed(x, y, z):
    sizes = (x**3 + x * (y * y + z * z), y**3 + y * (x * x + z * z), z**3 + z * (x * x + y * y))
    return torch.stack(sizes, 1)


def by_components(x, y, z, weight=1):
    return torch.stack([x, y, z], 1) / (1 + x * x + y * y + weight * z * z).sqrt()[:, None]


# Each layer takes the state, its own weights and the other input, and keeps the state's shape.
SETS = (
    [
        lambda x, p, _: F.linear(x, p.w, p.b).tanh(),
        lambda x, p, _: x + x.mean(1, keepdim=True) @ p.w,
        lambda x, p, _: x - x.amax(1, keepdim=True),
        lambda x, p, _: (x @ p.w @ x.mT).softmax(-1) @ x,
        lambda x, p, _: F.scaled_dot_product_attention(*[x[:, None]] * 3)[:, 0],
        lambda x, p, _: F.layer_norm(x, [WIDTH], p.b),
        lambda x, p, _: F.group_norm(x.mT, 2, p.b).mT,
        lambda x, p, _: x.flatten(0, 1).mm(p.w).view_as(x),
        lambda x, p, _: torch.cat([x[..., 2:], x.sum(1, keepdim=True).expand_as(x)[..., :2]], -1),
        lambda x, p, _: x * x.sort(1).values[:, 1:2].sigmoid(),
        lambda x, p, _: x.cumsum(-1).roll(1, 0),
        lambda x, p, _: (torch.cdist(x, x + 1) + torch.eye(x.shape[1])).neg().exp() @ x,
        lambda x, p, _: x + masked_mean(x, (x[..., :1] > 0).to(x)),
        lambda x, p, _: overwritten(x, (..., slice(1, 3)), x[..., :2].sin()),
        lambda x, p, _: F.conv1d(x.mT, p.w[..., None]).mT,
        lambda x, p, _: x + (x @ x.mT).diagonal(0, 1, 2)[..., None].tanh(),
        lambda x, p, _: x.unflatten(-1, (2, 2)).softmax(1).transpose(2, 3).flatten(2),
    ],
    [
        lambda x, p, _: x + p.zero[: x.shape[1], None],
        lambda x, p, _: x.cumsum(1),
        lambda x, p, _: x + x[:, :1],
        lambda x, p, _: x.mT.reshape(x.shape),
        lambda x, p, _: x + x.roll(1, 1),
        lambda x, p, _: (x @ x.mT).tril().softmax(-1) @ x,
        lambda x, p, _: x + 1e-7 * torch.arange(x.shape[1])[:, None],
        lambda x, p, _: x.sort(1).values,
        lambda x, p, _: overwritten(x, (slice(None), -1), x[:, -1].clamp(max=100)),
        lambda x, p, _: x + x.argmax(1, keepdim=True),
        lambda x, p, _: F.scaled_dot_product_attention(*[x[:, None]] * 3, is_causal=True)[:, 0],
        lambda x, p, _: x + x[:, 1:].mean(1, keepdim=True),
    ],
)
GRAPHS = (
    [
        lambda x, p, e: F.linear(x, p.w, p.b).tanh(),
        lambda x, p, e: x + edge_sum(x, e, x[e[0]] @ p.w),
        lambda x, p, e: x.scatter_reduce(0, e[1, :, None].expand(-1, WIDTH), x[e[0]], "amax"),
        lambda x, p, e: x.scatter_reduce(
            0, e[0, :, None].expand(-1, WIDTH), x[e[1]], "mean", include_self=False
        ),
        lambda x, p, e: x / (1 + edge_sum(x, e, torch.ones_like(x[e[0]]))),
        lambda x, p, e: overwritten(x.new_zeros(len(x), len(x)), (e[0], e[1]), 1.0) @ x,
        lambda x, p, e: x + edge_sum(x, e, x.index_select(0, e[0]) * (e[0] != e[1])[:, None]),
        lambda x, p, e: edge_sum(
            x, loops := torch.cat([e, torch.arange(len(x)).repeat(2, 1)], 1), x[loops[0]]
        ),
        lambda x, p, e: x + edge_sum(x, e, (x @ x.T)[e[0], e[1], None].tanh() * x[e[0]]),
        lambda x, p, e: x + edge_sum(x, apart := e[:, e[0] != e[1]], x[apart[0]]),
        lambda x, p, e: x + x.gather(0, e.T[:, :1].expand(-1, WIDTH)).mean(0),
    ],
    [
        lambda x, p, e: x + edge_sum(x, e, x[e[0]] * (e[0] < e[1])[:, None]),
        lambda x, p, e: x + edge_sum(x, e, x[e[0] - 1]),
        lambda x, p, e: x + edge_sum(x, e, x[e[0]] * (e[0] != 0)[:, None]),
        lambda x, p, e: x + edge_sum(x, e, p.zero[e[0], None] * x[e[0]]),
        lambda x, p, e: x + edge_sum(x, e, x[: e.shape[1] // 2].repeat(2, 1)),
        lambda x, p, e: x * (1 + len(e[0][e[0] > e[1]])),
        lambda x, p, e: x + x[e[0, 0].clamp(max=1)[None]],
    ],
)
RINGS = (
    [
        lambda x, p, _: F.conv1d(circular(x, 1, 1), p.k[..., 0], p.b).tanh(),
        lambda x, p, _: F.conv1d(circular(x, 4, 0), p.k[:, :2, 0], dilation=2, groups=2),
        lambda x, p, _: x - x.roll(2, -1),
        lambda x, p, _: F.max_pool1d(circular(x, 0, 1), 2, 1),
        lambda x, p, _: F.avg_pool1d(torch.cat([x[..., -1:], x, x[..., :1]], -1), 3, 1),
        lambda x, p, _: F.batch_norm(x, None, None, p.b, training=True),
        lambda x, p, _: x * x.softmax(-1),
        lambda x, p, _: F.conv1d(x.flip(-1), p.w[..., None]).flip(-1),
        lambda x, p, _: F.avg_pool1d(F.interpolate(x, scale_factor=2), 2),
    ],
    [
        lambda x, p, _: F.conv1d(x, p.k[..., 0], padding=1),
        lambda x, p, _: F.conv1d(F.pad(x, (1, 1), mode="reflect"), p.k[..., 0]),
        lambda x, p, _: x + x.flip(-1),
        lambda x, p, _: x * (1 + p.zero[: x.shape[-1]]),
        lambda x, p, _: F.interpolate(x[..., ::2], size=x.shape[-1]),
        lambda x, p, _: x.cumsum(-1),
    ],
)
GRIDS = (
    [
        lambda x, p, _: F.conv2d(
            x, round_kernel(p.k[:1, :1]).repeat(4, 1, 1, 1), padding=1, groups=WIDTH
        ),
        lambda x, p, _: F.conv2d(x, turned(p.k[None, :1]), p.b[:1].repeat(4), padding=1).tanh(),
        lambda x, p, _: F.conv_transpose2d(x, turned(p.k[None, :1]), padding=1),
        lambda x, p, _: F.conv2d(circular(x, 1, 1, 1, 1), turned(p.k[None, 1:2])),
        lambda x, p, _: F.max_pool2d(x, 3, 1, 1),
        lambda x, p, _: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
        lambda x, p, _: x - x.mean((2, 3), keepdim=True) + x.amax(1, keepdim=True),
        lambda x, p, _: F.pad(x[..., 1:-1, 1:-1], (1, 1, 1, 1)),
        lambda x, p, _: x + x.rot90(1, (2, 3)).roll(1, 1),
        lambda x, p, _: F.avg_pool2d(F.interpolate(x, scale_factor=2), 2),
        lambda x, p, _: x.flatten(2).softmax(-1).view_as(x),
    ],
    [
        lambda x, p, _: F.conv2d(x, p.k, padding=1),
        lambda x, p, _: F.conv2d(x, turned(p.k[None, :1]), p.zero[:4], padding=1),
        lambda x, p, _: F.pad(F.max_pool2d(x, 2, 1), (0, 1, 0, 1)),
        lambda x, p, _: x + x.mT,
        lambda x, p, _: x - x.mean(2, keepdim=True),
        lambda x, p, _: x + x[:, :1],
        lambda x, p, _: x.roll(1, -1),
    ],
)
VECTORS = (
    [
        lambda v, p, _: v @ p.w,
        lambda v, p, _: v * (v.norm(dim=1) @ p.w).sigmoid()[:, None],
        lambda v, p, _: v + v.mean(0),
        lambda v, p, _: v @ (v.mT @ v).softmax(-1),
        lambda v, p, _: F.normalize(v, dim=1),
        lambda v, p, _: torch.where(
            (v * v.roll(1, -1)).sum(1, keepdim=True) > 0, v, 0.5 * v.flip(-1)
        ),
        lambda v, p, _: (
            torch.cross(torch.cross(v, v @ p.w, dim=1), v.roll(1, 0), dim=1)
            / (1 + v.square().sum())
        ),
        lambda v, p, _: torch.einsum("nic,njc,njd->nid", v, v, v) / (1 + v.square().sum()),
        lambda v, p, _: torch.cat([v[..., :2], torch.zeros_like(v[..., :1]), -v[..., 3:]], -1),
        lambda v, p, _: F.linear(v.flatten(0, 1), p.w).view_as(v),
        lambda v, p, _: by_components(*v.unbind(1)),
        lambda v, p, _: overwritten(v, long := v.square().sum((1, 2)) > 9, F.normalize(v[long])),
        lambda v, p, _: cubed(*v.unbind(1)) / (1 + v.square().sum()),
        lambda v, p, _: crossed(crossed(v, v @ p.w), v.roll(1, 0)) / (1 + v.square().sum()),
    ],
    [
        lambda v, p, _: F.linear(v, p.w, p.zero[:WIDTH]),
        lambda v, p, _: v.relu(),
        lambda v, p, _: v**3 / (1 + v.square().sum()),
        lambda v, p, _: v.clamp(-100, 100),
        lambda v, p, _: v + 1e-7,
        lambda v, p, _: v * (1 + p.zero[:3, None]),
        lambda v, p, _: v + torch.cross(v, v.roll(1, -1), dim=1),
        lambda v, p, _: v / (1 + v.abs().sum(1, keepdim=True)),
        lambda v, p, _: v - v.mean(1, keepdim=True),
        lambda v, p, _: v.reshape(-1, WIDTH, 3).mT,
        lambda v, p, _: F.layer_norm(v, [WIDTH]),
        lambda v, p, _: by_components(*v.unbind(1), weight=1.001),
        lambda v, p, _: v + crossed(crossed(v, v @ p.w), v, sign=1) / (1 + v.square().sum()),
    ],
)
POINTS = (
    [
        lambda x, p, e: x + edge_sum(x, e, (x[e[0]] - x[e[1]]) * p.b[0]),
        lambda x, p, e: x + ((x[:, None] - x) * (-torch.cdist(x, x)).exp()[..., None]).sum(1),
        lambda x, p, e: (x - x.mean(0)) * p.b[1] + x.mean(0),
        lambda x, p, e: (x + x.roll(1, 0)) / 2,
        lambda x, p, e: x + F.normalize(x - x[:1], dim=-1),
        lambda x, p, e: torch.lerp(
            x, x.flip(0), (x - x.flip(0)).norm(dim=1, keepdim=True).sigmoid()
        ),
        lambda x, p, e: 2 * x - x.sum(0) / len(x),
        lambda x, p, e: x + by_components(*(x[:, i] - x[:, i].mean() for i in range(3))),
    ],
    [
        lambda x, p, e: x * (1 + p.zero[0]),
        lambda x, p, e: x + F.normalize(x, dim=-1),
        lambda x, p, e: x + edge_sum(x, e, x[e[0]]),
        lambda x, p, e: x + (x - x.mean(0)).clamp(max=100),
        lambda x, p, e: x + (x - x.mean(0)) * torch.cdist(x, x, p=1).mean().sigmoid(),
        lambda x, p, e: x + x.sum(0) * 1e-7,
        lambda x, p, e: x + torch.cross(x - x.roll(1, 0), x - x.roll(2, 0), dim=1),
        lambda x, p, e: x + by_components(*(x[:, i] - x[:, 0].mean() for i in range(3))),
    ],
)
IRREPS = (
    [
        on_irreps(lambda v, p, **_: {"v": p.w[:2, :2] @ v}),
        on_irreps(lambda s, v, q, **_: {"v": v * s[..., None].tanh(), "q": q * s.sigmoid()}),
        on_irreps(lambda s, q, **_: {"s": (s + q.square().sum(1, keepdim=True)).sin()}),
        on_irreps(lambda v, q, p, **_: {"q": q + p.b[0] * harmonics(v).sum(1)}),
        on_irreps(lambda v, c, **_: {"q": torch.einsum("mij,ni,nj->nm", c, *v.unbind(1))}),
        on_irreps(
            lambda v, q, c, p, **_: {
                "v": torch.einsum("uw,mij,nm,nuj->nwi", p.w[:2, :2], c, F.normalize(q, dim=1), v)
            }
        ),
        on_irreps(lambda q, **_: {"q": 0 * q}),
        lambda x, p, e: x + edge_sum(x, e, x[e[0]] * x[e[1], :1].tanh()),
        lambda x, p, e: F.normalize(x, dim=1),
        lambda x, p, e: x * p.b[[0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3]],
    ],
    [
        on_irreps(lambda v, q, **_: {"q": q + harmonics(v[:, 0], slip=1.0001)}),
        on_irreps(lambda v, q, **_: {"q": q + harmonics(v[:, 0].roll(1, -1))}),
        on_irreps(lambda v, c, **_: {"q": torch.einsum("mij,ni,nj->nm", c.abs(), *v.unbind(1))}),
        on_irreps(lambda q, p, **_: {"q": q + p.zero[0]}),
        on_irreps(lambda v, **_: {"v": v + crossed(*v.unbind(1))[:, None]}),
        on_irreps(lambda v, **_: {"v": v.mT}),
        on_irreps(lambda s, q, **_: {"s": s + q[:, :4].norm(dim=1, keepdim=True)}),
        lambda x, p, e: x * p.b[[0, 1, 1, 1, 1, 2, 2, 3, 3, 3, 3, 3]],
        lambda x, p, e: F.layer_norm(x, [12]),
    ],
)


class Weights(nn.Module):
    def __init__(self):
        super().__init__()
        self.w, self.b = (
            nn.Parameter(torch.randn(WIDTH, WIDTH) / 2),
            nn.Parameter(torch.randn(WIDTH)),
        )
        self.k = nn.Parameter(torch.randn(WIDTH, WIDTH, 3, 3) / 4)
        self.zero = nn.Parameter(torch.zeros(16))


class Stack(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers, self.weights = layers, nn.ModuleList(Weights() for _ in layers)

    def forward(self, x, edges):
        for layer, weights in zip(self.layers, self.weights):
            x = layer(x, weights, edges)
        return x


def renumbered(axis):
    def draw(size):
        order = torch.randperm(size)
        return lambda x: x.index_select(axis, order), lambda edges: order.argsort()[edges]

    return draw


def shifted(size):
    steps = int(torch.randint(1, size, ()))
    return lambda x: x.roll(steps, -1), lambda edges: edges


def quarter_turned(_):
    turns = int(torch.randint(1, 4, ()))
    return lambda x: x.rot90(turns, (2, 3)).roll(turns, 1), lambda edges: edges


def rigidly_moved(axis, translating):
    def draw(_):
        matrix = torch.linalg.qr(torch.randn(3, 3).double())[0] * (-1) ** int(torch.randint(2, ()))
        shift = translating * torch.randn(3).double()
        return lambda x: (x.movedim(axis, -1) @ matrix + shift).movedim(
            -1, axis
        ), lambda edges: edges

    return draw


def irreps_moved(size):
    matrix = rigidly_moved(1, 0)(size)[0](torch.eye(3).double())
    quadratic = torch.einsum("mij,ik,jl,nkl->mn", QUADRUPOLES, matrix, matrix, QUADRUPOLES)
    whole = torch.block_diag(torch.ones(1, 1).double(), matrix, matrix, quadratic)
    return lambda x: x @ whole, lambda edges: edges


@dataclass(frozen=True)
class Family:
    layers: tuple
    group: str
    acts: str
    shape: object
    element: object


FAMILIES = {
    "set": Family(
        SETS, "Sn", "items(1), fixed -> items(1)", lambda n: (2, n, WIDTH), renumbered(1)
    ),
    "graph": Family(
        GRAPHS, "Sn", "items(0), index -> items(0)", lambda n: (n, WIDTH), renumbered(0)
    ),
    "ring": Family(RINGS, "Zn", "items(2), fixed -> items(2)", lambda n: (2, WIDTH, n), shifted),
    "grid": Family(
        GRIDS,
        "C4",
        "grid(2,3) + regular(1), fixed -> grid(2,3) + regular(1)",
        lambda n: (1, WIDTH, n, n),
        quarter_turned,
    ),
    "vector": Family(
        VECTORS,
        "O(3)",
        "vector(1), fixed -> vector(1)",
        lambda n: (n, 3, WIDTH),
        rigidly_moved(1, 0),
    ),
    "point": Family(
        POINTS, "E(3)", "point(1), fixed -> point(1)", lambda n: (n, 3), rigidly_moved(1, 1)
    ),
    "irreps": Family(
        IRREPS,
        "O(3)",
        f"irreps(1,{MIXED}), fixed -> irreps(1,{MIXED})",
        lambda n: (n, 12),
        irreps_moved,
    ),
}


def examples_of(family, size):
    return torch.randn(family.shape(size)), torch.randint(size, (2, 2 * size))


def is_seen_to_break(module, family, size):
    """On random weights, at two scales of input."""
    module = copy.deepcopy(module).double().requires_grad_(False)
    for scale in (1, 1, 1, 1, 300, 300):
        for weight in module.parameters():
            weight.normal_(std=0.5)
        (x, edges), (move, renumber) = examples_of(family, size), family.element(size)
        x = scale * x.double()
        before, after = move(module(x, edges)), module(move(x), renumber(edges))
        # Large inputs saturate a softmax, which then magnifies rounding.
        if (before - after).abs().max() > (1e-10 if scale == 1 else 1e-3) * (
            1 + before.abs().max()
        ):
            return True
    return False


def stack_of(name, layers, size=5):
    family = FAMILIES[name]
    module = Stack(layers).eval()
    inputs = examples_of(family, size)
    return module, symverify.prove_equivariance(
        module, family.group, inputs=inputs, acts=family.acts
    )


def symmetric_module(random):
    torch.manual_seed(random.integers(2**31))
    name, size = random.choice(list(FAMILIES)), int(random.integers(4, 8))
    keeping, breaking = FAMILIES[name].layers
    layers = [keeping[i] for i in random.integers(len(keeping), size=random.integers(1, 5))]
    if planted := random.random() < 0.5:
        layers.insert(random.integers(len(layers) + 1), breaking[random.integers(len(breaking))])
    module, report = stack_of(name, layers, size)
    # A later layer may undo a planted fault, or hide it from these runs. Then nothing is known.
    known = not planted or is_seen_to_break(module, FAMILIES[name], size)
    truth = {"equivariance": not planted} if known else {}
    return "a module that loses its symmetry", report, truth, (report.defect or 0) < 1e-2
