"""Seeded random programs on a (2, 3) state and (2, 3, 3) logits, with views and writes."""

import random

import torch
import torch.nn.functional as F
from sample_modules import Formula

MASK = torch.eye(3).bool()


def slice_write(x, z):
    y = x.clone()
    y[:, 1:] += z[:, 0, :2]
    y[0] = y[1] * 2
    return y


def stale_view(x, z):
    y = x * 1
    column = y.t()[1]
    y.mul_(z[:, 1])
    return y + column[:, None]


def turned_write(x, z):
    y = (z * 2).transpose(1, 2)
    y.diagonal(dim1=1, dim2=2).copy_(x)
    y[:, 0].neg_()
    return y.sum(1)


def data_write(x, z):
    y = x.flip(-1)
    y.data = y.clamp(max=0.5)
    y.data[0].add_(1)
    return y


def filled(x, z):
    y = torch.empty(2, 3, dtype=x.dtype)
    y[:, :2], y[:, 2] = x[:, 1:], x[:, 0]
    return y.unsqueeze_(0).squeeze_(0)


def into(x, z):
    return torch.add(x.detach(), z[:, 2].detach(), alpha=2, out=x.new_empty(0))


def constant_write(x, z):
    y = torch.tensor([[1.0, 2, 3], [4, 5, 6]], dtype=x.dtype)
    y[1] -= x[0]
    return y


STEPS = [
    slice_write, stale_view, turned_write, data_write, filled, into, constant_write,
    lambda x, z: (z.softmax(1) @ x[..., None])[..., 0],
    lambda x, z: torch.einsum("bij,bi->bj", z.masked_fill(MASK, -torch.inf).softmax(2), x),
    lambda x, z: (z.log_softmax(1).exp() * x[:, None]).sum(2),
    lambda x, z: ((z - z.logsumexp(1, keepdim=True)).exp() @ x[..., None]).squeeze(-1),
    lambda x, z: ((z - z.amax(1, keepdim=True)).exp() @ x[..., None]).squeeze(-1),
    lambda x, z: (F.normalize(z.sigmoid() + 1, p=1, dim=1) @ x[..., None])[..., 0],
    lambda x, z: (F.normalize(z.relu(), p=1, dim=1) @ x[..., None])[..., 0],
    lambda x, z: x.roll(1, -1),
    lambda x, z: x[:, [2, 0, 0]],
    lambda x, z: x + z[:, 0] - z[:, 0].mean(-1, keepdim=True),
    lambda x, z: torch.where(z[:, 0] > x, x, 1 - x),
    lambda x, z: torch.lerp(x, x.flip(-1), z[:, :1, 0].sigmoid()),
    lambda x, z: torch.addcmul(x, z[:, 0].tanh(), z[:, 1], value=0.5),
    lambda x, z: x - torch.minimum(x, z[:, 2].abs()),
    lambda x, z: x.clamp(-1, 2) + F.hardtanh(x) + F.leaky_relu(x),
    lambda x, z: x / (1 + x.square()) - x**3 / 8,
    lambda x, z: x / x.sum(-1, keepdim=True),
    lambda x, z: x.sqrt(),
    lambda x, z: F.softplus(x, beta=2, threshold=-1) + F.softplus(x),
    lambda x, z: F.gelu(x) + F.silu(x) + F.elu(x) + x.sin(),
    lambda x, z: F.layer_norm(x, [3]) + x.norm(dim=-1, keepdim=True),
    lambda x, z: x.cumsum(-1) - x.max(-1, keepdim=True).values,
    lambda x, z: x.index_add(1, torch.tensor([1, 2, 2]), z[:, 0], alpha=3),
    lambda x, z: x.scatter_add(1, torch.tensor([[0, 0], [2, 1]]), z[:, 1]),
    lambda x, z: x.index_put((torch.tensor([0, 0]), torch.tensor([1, 1])), z[0, 0, :2], True),
    lambda x, z: torch.cat(x.split([1, 2], 1)[::-1], 1) + torch.stack(x.unbind(1), 1),
    lambda x, z: F.pad(x, (1, -1), value=0.25) + z.tril()[:, 1],
    lambda x, z: torch.baddbmm(x[..., None], z, x[..., None], beta=2, alpha=0.5)[..., 0],
    lambda x, z: x * F.one_hot(z[:, 0].argmax(-1), 3) + (x > 0) * x.reciprocal().sigmoid(),
    lambda x, z: torch.zeros_like(x).scatter(1, x.argmax(1, keepdim=True), 1.0) - 2 * x,
    lambda x, z: x.t().reshape(2, 3) + z[0] @ x[0] + x[0] @ x[1],
    lambda x, z: torch.where(x > 0, z[:, 0] / x, x) + x / torch.where(x == 0, 1, x),
    lambda x, z: torch.addmv(x[0], z[0], x[1], alpha=2) + torch.vdot(x[0], x[1]) + x,
    lambda x, z: torch.diag_embed(x, 1)[:, 1, 1:] + F.pad(x, (1, 0), mode="replicate")[:, :3],
    lambda x, z: F.interpolate(x[None], scale_factor=2)[0, :, 1:4] + x.sqrt().nan_to_num(),
    lambda x, z: F.pixel_shuffle(x.repeat(2, 1)[:, None], 2).view(2, 6)[:, 1:4],
    lambda x, z: x / (F.elu(z[:, 0]) + 1) + x.nan_to_num(),
    lambda x, z: torch._weight_norm(x.exp(), z[:, :1, 0], 0) + torch._safe_softmax(x, 1),
]  # fmt: skip


def program(seed):
    """The first seeds take each step alone."""
    steps = [STEPS[seed]] if seed < len(STEPS) else random.Random(seed).choices(STEPS, k=3)

    def function(x, z):
        for step in steps:
            x = step(x, z)
        return x

    torch.manual_seed(seed)
    return Formula(function).double()


def states(seed):
    """States of several sizes, with zeros and ties."""
    generator = torch.Generator().manual_seed(seed)
    for scale in (1, 1, 0, 1e-3, 5):
        yield scale * torch.randn(2, 3, dtype=torch.float64, generator=generator)
    yield torch.randint(-1, 2, (2, 3), generator=generator).double()


SEEDS = range(len(STEPS) + 40)
EXAMPLE = (torch.ones(2, 3, dtype=torch.float64),)
