"""Small sequence models of the kinds that people build. Each takes `TOKENS` and gives `LABELS`."""

from collections import namedtuple
from functools import partial
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.parametrizations import spectral_norm

from symverify.budget import Meter
from symverify.numerics.formats import FORMATS
from symverify.subjects.sequences.machine import minimal
from symverify.subjects.sequences.torch_networks import probe

TOKENS, LABELS, WIDTH = 2, 3, 4
Output = namedtuple("Output", "hidden logits")
PARITY = {"start": 0, "next": [[0, 1], [1, 0]], "output": [0, 1]}
ACTIVATIONS = (
    *(nn.ReLU, nn.GELU, partial(nn.GELU, "tanh"), nn.SiLU, nn.ELU, nn.SELU, nn.CELU, nn.Softplus),
    *(nn.LeakyReLU, nn.LogSigmoid, nn.Hardtanh, nn.ReLU6, nn.Softsign, nn.Tanhshrink, nn.Mish),
    *(nn.Hardsigmoid, nn.Hardswish, nn.PReLU, partial(nn.Softmax, -1), partial(nn.LogSoftmax, -1)),
)


def mlp(*middle):
    return nn.Sequential(nn.Linear(WIDTH, WIDTH), *middle, nn.Linear(WIDTH, LABELS))


class Tagger(nn.Module):
    """`run(self, embedded)` gives what the head reads, and `wrap` what the model returns."""

    def __init__(self, layer="GRU", head=None, run=None, wrap=None, **options):
        super().__init__()
        self.embed = nn.Embedding(TOKENS, WIDTH)
        self.rnn = getattr(nn, layer)(WIDTH, WIDTH, **{"batch_first": True} | options)
        self.head = head or nn.Linear(options.get("proj_size", WIDTH), LABELS)
        self.first = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.run, self.wrap = run or (lambda own, x: own.rnn(x)[0]), wrap or (lambda x: x)

    def forward(self, tokens):
        return self.wrap(self.head(self.run(self, self.embed(tokens))))


class OneHot(nn.Module):
    def __init__(self, encode):
        super().__init__()
        self.encode, self.rnn, self.head = encode, nn.LSTM(TOKENS, WIDTH), mlp(nn.Tanh())

    def forward(self, tokens):
        inputs = self.encode(tokens).to(self.head[0].weight.dtype)
        return self.head(self.rnn(inputs.transpose(0, 1))[0]).transpose(0, 1)


class Looped(nn.Module):
    """Two cells, with the outputs written into a buffer. `between` changes the state that is kept."""

    def __init__(self, cell, between=None):
        super().__init__()
        self.embed, self.head = nn.Embedding(TOKENS, WIDTH), nn.Linear(WIDTH, LABELS)
        self.cells = nn.ModuleList(getattr(nn, cell)(WIDTH, WIDTH) for _ in range(2))
        self.between = between or nn.Identity()

    def forward(self, tokens):
        inputs, states = self.embed(tokens), [None, None]
        outputs = inputs.new_empty(*tokens.shape, LABELS)
        for place in range(tokens.shape[1]):
            x = inputs[:, place]
            for layer, cell in enumerate(self.cells):
                states[layer] = self.between(cell(x, states[layer]))
                x = states[layer][0] if isinstance(cell, nn.LSTMCell) else states[layer]
            outputs[:, place] = self.head(x)
        return outputs


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(TOKENS, WIDTH), nn.Linear(WIDTH, LABELS)
        self.layers = nn.ModuleList(
            own(WIDTH, WIDTH, batch_first=True) for own in (nn.GRU, nn.LSTM)
        )
        self.norms = nn.ModuleList([nn.LayerNorm(WIDTH), nn.RMSNorm(WIDTH)])
        self.gate, self.drop = nn.Linear(WIDTH, 2 * WIDTH), nn.Dropout()

    def forward(self, tokens):
        x = self.embed(tokens)
        for layer, norm in zip(self.layers, self.norms):
            x = x + self.drop(F.glu(self.gate(layer(norm(x))[0])))
        return self.head(x)


class Stepped(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(TOKENS, WIDTH), nn.Linear(WIDTH, LABELS)

    def zeros(self, *shape):
        return self.head.weight.new_zeros(shape)

    def forward(self, tokens):
        state, outputs = self.start(len(tokens)), []
        for token in tokens.unbind(1):
            state, logits = self.step(state, token)
            outputs.append(logits)
        return torch.stack(outputs, 1)


class MinGru(Stepped):
    """Feng et al. Its forward is a scan, and its step starts from `None` if it `is_lazy`."""

    def __init__(self, is_lazy=False):
        super().__init__()
        self.both, self.is_lazy = nn.Linear(WIDTH, 2 * WIDTH), is_lazy

    def terms(self, tokens):
        hidden, gate = self.both(self.embed(tokens)).chunk(2, -1)
        return torch.where(hidden >= 0, hidden + 0.5, hidden.sigmoid()), gate

    def start(self, batch):
        return None if self.is_lazy else self.zeros(batch, WIDTH)

    def step(self, state, token):
        new, gate = self.terms(token)
        state = new * gate.sigmoid() if state is None else torch.lerp(state, new, gate.sigmoid())
        return state, self.head(state)

    def forward(self, tokens):
        new, gate = self.terms(tokens)
        kept = (-F.softplus(gate)).cumsum(1)
        return self.head((kept + (new.log() - F.softplus(-gate) - kept).logcumsumexp(1)).exp())


class DeltaProduct(Stepped):
    """Siems et al., with a gate and a short convolution. One reflection makes it a DeltaNet."""

    def __init__(self, reflections):
        super().__init__()
        self.channels = channels = (1 + 2 * reflections) * WIDTH
        self.project, self.rates = nn.Linear(WIDTH, channels), nn.Linear(WIDTH, reflections + 1)
        self.conv, self.norm = nn.Conv1d(channels, channels, 3, groups=channels), nn.RMSNorm(WIDTH)

    def start(self, batch):
        window, memory = self.zeros(batch, self.channels, 2), self.zeros(batch, WIDTH, WIDTH)
        return {"window": window, "memory": memory, "unused": None}

    def step(self, state, token):
        x = self.embed(token)
        window = torch.cat([state["window"], self.project(x)[..., None]], -1)
        query, *pairs = F.silu(self.conv(window)[..., 0]).split(WIDTH, -1)
        decay, *rates = self.rates(x).sigmoid()[..., None, None].unbind(1)
        memory = decay * state["memory"]
        for key, value, rate in zip(pairs[::2], pairs[1::2], rates):
            key = F.normalize(key, dim=-1)[:, :, None]
            memory = memory + 2 * rate * key @ (value[:, None] - key.mT @ memory)
        read = self.norm(torch.einsum("bk,bkv->bv", query * WIDTH**-0.5, memory))
        return state | {"window": window[..., 1:], "memory": memory}, self.head(x + read)


class Selective(Stepped):
    """Gu and Dao's Mamba, which updates its buffers in place."""

    def __init__(self):
        super().__init__()
        self.both, self.select = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, WIDTH + 4)
        self.conv = nn.Conv1d(WIDTH, WIDTH, 4, groups=WIDTH)
        self.log_rate = nn.Parameter(torch.rand(WIDTH, 2))

    def start(self, batch):
        return self.zeros(batch, WIDTH, 4), self.zeros(batch, WIDTH, 2)

    def step(self, state, token):
        (window, hidden), (x, gate) = state, self.both(self.embed(token)).chunk(2, -1)
        window.copy_(window.roll(-1, -1))
        window[:, :, -1] = x
        x = F.silu((window * self.conv.weight[:, 0]).sum(-1) + self.conv.bias)
        time, write, read = self.select(x).split([WIDTH, 2, 2], -1)
        time = F.softplus(time)
        kept = torch.einsum("bd,dn->bdn", time, -self.log_rate.exp()).exp()
        hidden.copy_(hidden * kept + torch.einsum("bd,bn->bdn", time * x, write))
        return state, self.head((torch.einsum("bdn,bn->bd", hidden, read) + x) * F.silu(gate))


class PermutedDiagonal(Stepped):
    """Terzic et al.'s PD-SSM: a hard one-hot matrix times a complex diagonal."""

    def __init__(self, harden):
        super().__init__()
        self.harden, self.select = harden, nn.Linear(WIDTH, 3 + 2 * WIDTH)
        self.matrices = nn.Parameter(torch.randn(3, WIDTH, WIDTH))
        self.first, self.norm = nn.Parameter(torch.randn(WIDTH, 2)), nn.LayerNorm(WIDTH)

    def start(self, batch):
        return torch.view_as_complex(self.first).expand(batch, -1)

    def step(self, state, token):
        shares, size, turn = self.select(self.embed(token)).split([3, WIDTH, WIDTH], -1)
        soft = torch.einsum("bk,kij->bij", shares.softmax(-1), self.matrices).softmax(1)
        hard = (self.harden(soft) - soft).detach() + soft
        diagonal = size.sigmoid() * torch.exp(2j * torch.pi * turn.sigmoid())
        state = torch.einsum("bij,bj->bi", hard * diagonal[:, None], state)
        return state, self.head(self.norm(state.real + state.imag))


class Diagonal(Stepped):
    """Orvieto et al.'s LRU, or Smith et al.'s S5 with either of its discretisations."""

    def __init__(self, kind):
        super().__init__()
        self.kind, self.logs = kind, nn.Parameter(torch.randn(3, WIDTH) / 2)
        self.write, self.read = (
            nn.Parameter(torch.randn(WIDTH, WIDTH, dtype=torch.cfloat)) for _ in range(2)
        )

    def start(self, batch):
        return self.write.new_zeros(batch, WIDTH)

    def step(self, state, token):
        decay, turn, time = self.logs.exp()
        rate, x = torch.complex(-decay, turn), self.embed(token)
        if self.kind == "lru":
            kept = rate.exp()
            gain = (1 - kept.abs() ** 2).sqrt()
        elif self.kind == "hold":
            kept = (rate * time).exp()
            gain = (kept - 1) / rate
        else:
            inverse = 1 / (1 - time / 2 * rate)
            kept, gain = inverse * (1 + time / 2 * rate), inverse * time
        state = kept * state + x.to(state.dtype) @ (gain[:, None] * self.write).T
        return state, self.head(F.gelu(2 * (state @ self.read.conj().T).real + x))


class Written(nn.Module):
    """A recurrence written in the forward itself, with no `step` and no layer of Torch's."""

    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(TOKENS, 2 * WIDTH), nn.Linear(WIDTH, LABELS)
        self.mix = nn.Linear(WIDTH, WIDTH)

    def forward(self, tokens):
        new, gate = self.embed(tokens).chunk(2, -1)
        hidden, outputs = new.new_zeros(len(tokens), WIDTH), []
        for own, share in zip(new.unbind(1), gate.sigmoid().unbind(1)):
            hidden = (1 - share) * hidden + share * (own + self.mix(hidden)).tanh()
            outputs.append(hidden)
        return self.head(torch.stack(outputs, 1))


class Across(nn.Module):
    """A layer that wants its channels second."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x.mT).mT


class Encoded(nn.Module):
    """Minsky's network for a machine, with a unit for each state and token. It needs enough `gain`."""

    def __init__(self, machine, gain, noise=0.0, run=None):
        super().__init__()
        after, labels = torch.tensor(machine["next"]).flatten(), torch.tensor(machine["output"])
        state, token = torch.arange(len(after)) // TOKENS, torch.arange(len(after)) % TOKENS
        links = (state[:, None] == after).float()
        self.rnn = nn.RNN(TOKENS, len(after), batch_first=True)
        self.head, self.run = nn.Linear(len(after), LABELS), run or (lambda f, x: f(x)[0])
        self.rnn.weight_ih_l0.data = 2 * gain * F.one_hot(token, TOKENS).float()
        self.rnn.weight_hh_l0.data = gain * links
        self.rnn.bias_hh_l0.data = gain * (links.sum(1) - 3)
        self.head.weight.data = F.one_hot(labels[after], LABELS).T.float()
        self.head.bias.data = self.head.weight.data.sum(1)
        self.rnn.bias_ih_l0.data.zero_()
        self.register_buffer("first", -torch.ones(len(after)))
        self.first[after.tolist().index(0)] = 1
        for part in self.parameters():
            part.data += noise * torch.randn_like(part)

    def forward(self, tokens):
        first = self.first.expand(1, len(tokens), -1).contiguous()
        inputs = F.one_hot(tokens, TOKENS).to(first.dtype)
        return self.head(self.run(lambda x, state=first: self.rnn(x, state), inputs))


def _hooked():
    model = Tagger()
    model.rnn.register_forward_hook(lambda _, given, found: (2 * found[0] + given[0], found[1]))
    return model


def _normed():
    norm = nn.BatchNorm1d(WIDTH)
    for part in (*norm.parameters(), norm.running_mean, norm.running_var):
        part.data.uniform_(0.5, 2)
    return Tagger(head=mlp(Across(norm)))


def _from_first(own, x):
    return own.rnn(x, own.first.tanh().expand(-1, len(x), -1).contiguous())[0]


def _grouped(own, x):
    return F.group_norm(own.rnn(x)[0].flatten(0, 1), 1, *[own.first[0, 0]] * 2).view(x.shape)


def _scattered(soft):
    return torch.zeros_like(soft).scatter_(1, soft.max(1, keepdim=True)[1], 1.0)


MODELS = {
    "rnn": partial(Tagger, "RNN"),
    "relu rnn": partial(Tagger, "RNN", nonlinearity="relu", bias=False),
    "stacked gru": partial(Tagger, num_layers=2, dropout=0.5),
    "lstm": partial(Tagger, "LSTM"),
    "projected lstm": partial(Tagger, "LSTM", proj_size=2, num_layers=2),
    "projected lstm with no bias": partial(Tagger, "LSTM", proj_size=3, bias=False),
    "learned start": partial(Tagger, run=_from_first),
    "unbatched": partial(Tagger, run=lambda own, x: torch.stack([own.rnn(row)[0] for row in x])),
    "hooked": _hooked,
    "one hot": partial(OneHot, partial(F.one_hot, num_classes=TOKENS)),
    "rows of eye": partial(OneHot, lambda tokens: torch.eye(TOKENS)[tokens]),
    "gru cells": partial(Looped, "GRUCell"),
    "lstm cells": partial(Looped, "LSTMCell"),
    "rnn cells": partial(Looped, "RNNCell"),
    "residual": Residual,
    "layer norm": lambda: Tagger(head=mlp(nn.LayerNorm(WIDTH), nn.GELU())),
    "batch norm": _normed,
    "group norm": lambda: Tagger(run=_grouped),
    "spectral norm": lambda: Tagger(head=spectral_norm(nn.Linear(WIDTH, LABELS))),
    "convolved head": lambda: Tagger(head=Across(nn.Conv1d(WIDTH, LABELS, 1))),
    "log softmax": partial(Tagger, wrap=lambda x: x.log_softmax(-1)),
    "softmax in a dict": partial(Tagger, wrap=lambda x: {"loss": None, "logits": x.softmax(-1)}),
    "tuple": partial(Tagger, wrap=lambda x: (x, None)),
    "named tuple": partial(Tagger, wrap=lambda x: Output(-x, x)),
    "min gru": MinGru,
    "lazy min gru": partial(MinGru, is_lazy=True),
    "delta net": partial(DeltaProduct, 1),
    "delta product": partial(DeltaProduct, 2),
    "selective": Selective,
    "pd by scatter": partial(PermutedDiagonal, _scattered),
    "pd by one hot": partial(PermutedDiagonal, lambda x: F.one_hot(x.argmax(1), WIDTH).mT.to(x)),
    "lru": partial(Diagonal, "lru"),
    "s5": partial(Diagonal, "hold"),
    "bilinear s5": partial(Diagonal, "bilinear"),
    "written": Written,
    "normed cells": lambda: Looped("GRUCell", nn.LayerNorm(WIDTH)),
}


def built(make, seed=0):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return make().eval()


def network_of(model, dtype="float32", tokens=TOKENS):
    return probe(model, FORMATS[dtype]).network(tokens)[0]


def cell_of(model, dtype="float32"):
    return network_of(model, dtype).cell(Meter())


def machine_of(document):
    return minimal(np.array(document["next"]).T, np.array(document["output"]), document["start"])


def all_words(length):
    return np.array(list(product(range(TOKENS), repeat=length)))


def wrong_outputs(network, machine, words):
    """For each word and place, whether a real run gives another label than the machine."""
    return network.logits(words).argmax(-1) != machine.outputs[machine.states_along(words)]


def shortest_failure(network, machine, longest):
    """By brute force. It is one more than `longest` if no word that short fails."""
    return 1 + np.append(wrong_outputs(network, machine, all_words(longest)).any(0), True).argmax()
