"""The Linear/ReLU stack that a claim is about, and its tie to the report's operators and files."""

import hashlib
import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise

from .emitted import Emitted, Layer, compare_emitted, network_logits
from .ledger import Json, Skipped, Wrong, need
from .rounding import FORMATS
from .subject import Subject, chunks, entries_of, transposed

_SHORT_FORMATS = ("bfloat16", "float16")
_TEMPERED_ERROR = 3  # times a logit's own, as the temperature is worked out from two others


def controller_of(subject: Subject, network: Json) -> list[Layer]:
    """Its layers, whose outputs are each operator's logits, row by row."""
    widths, commands, weights = network["widths"], network["commands"], network["weights"]
    need(all(type(x) is int and x > 0 for x in widths), "the network's widths are malformed")
    need(len(widths) > 1 and widths[-1] == subject.slots**2, "the network emits no operators")
    left_out = subject.report["specification"].get("left_out", [])
    need(len(commands) == len(subject.stored) == widths[0] - len(left_out), "its commands differ")
    need(commands == sorted(set(commands) & set(range(widths[0]))), "its commands differ")
    count = sum((before + 1) * after for before, after in pairwise(widths))
    need(weights["shape"] == [count], "the network's weights do not fit its widths")

    values = _weights_in_files(subject, network) if subject.in_files else None
    if weights["base64"] is not None:
        values = entries_of(weights)
    elif values is None:
        raise Skipped(
            "the network is too large to be in the report. "
            "Give its .npz or .safetensors file with --operators"
        )
    rest, layers = iter(values), []
    for before, after in pairwise(widths):
        layers.append(
            (chunks(list(islice(rest, before * after)), before), list(islice(rest, after)))
        )
    _tie(subject, layers, commands, _format_run(subject, values))
    return layers


def _weights_in_files(subject: Subject, network: Json) -> list[float]:
    """They must have the report's digest, and each column must keep the order of its logits."""
    first, turned = subject.in_files[0], subject.settings["orientation"] == "row"
    if not (isinstance(first, Emitted) and first.origin):
        raise Wrong("the files hold no network")
    layers = list(first.origin[0])
    origins = [(first.origin[0], command) for command in network["commands"]]
    need(
        [getattr(x, "origin", None) for x in subject.in_files] == origins,
        "its commands differ there",
    )
    ordered = first.constraint in ("hard", "row" if turned else "column")
    need(ordered, "there, a column does not keep the order of its logits")
    widths = [len(layers[0][0][0]), *(len(bias) for _, bias in layers)]
    need(widths == network["widths"], "the network has other widths there")
    if turned:
        (weight, bias), n = layers[-1], subject.slots
        order = [column * n + row for row in range(n) for column in range(n)]
        layers[-1] = [weight[i] for i in order], [bias[i] for i in order]
    values = [x for weight, bias in layers for row in (*weight, bias) for x in row]
    weights = network["weights"]
    code = f"<{len(values)}{ {'float32': 'f', 'float64': 'd'}[weights['dtype']] }"
    data = struct.pack(code, *values)
    digest = hashlib.sha256(f"{weights['dtype']} {weights['shape']} ".encode() + data).hexdigest()
    same = digest == weights["sha256"] and list(struct.unpack(code, data)) == values
    need(same, "the network has other weights there")
    return values


def _format_run(subject: Subject, weights: list[float]) -> str:
    """The narrowest format in which the network may have run, since a module can widen its result."""
    dtype: str = subject.report["stored"]["dtype"]
    if dtype in _SHORT_FORMATS:
        return dtype
    if "matmul_precision" in subject.settings:
        return "bfloat16"
    narrower = (*_SHORT_FORMATS, "float32")
    return next((x for x in narrower if all(FORMATS[x].rounded(w) == w for w in weights)), dtype)


def _tie(subject: Subject, layers: Sequence[Layer], commands: list[int], dtype: str) -> None:
    """The operators must be a softmax of the logits, or else a hard maximum.

    Python code may also divide the logits by a temperature, which the operators then give away.
    """
    every = []
    for logits, error, _ in network_logits(layers, dtype):
        subject.ledger.tick()
        every.append((logits, error))
    emitted = [every[command] for command in commands]

    def compare(factor: float, widening: float) -> None:
        for name, (logits, error), stored in zip(subject.images, emitted, subject.stored):
            scaled = [[factor * x for x in row] for row in logits]
            found = Emitted(scaled, factor * error * widening, None, dtype, "column", False)
            try:
                compare_emitted(found, stored, name)
            except Wrong:
                raise Wrong(f"the network does not emit {name}") from None
            except Skipped:
                # The claim is about real arithmetic, so here the worst case of rounding is enough.
                if dtype not in _SHORT_FORMATS:
                    raise Skipped(f"the network emits {name} only roughly") from None

    with suppress(Wrong, Skipped):
        return compare(1, 1)
    columns = [
        (line, given, error)
        for (logits, error), stored in zip(emitted, subject.stored, strict=True)
        for line, given in zip(transposed(logits), transposed(stored), strict=True)
    ]
    for line, given, error in columns:
        largest = line[given.index(max(given))]
        need(largest >= max(line) - 2 * error, "the network selects other operators")
    least = 2.0 ** FORMATS[dtype].least
    if drops := [drop for line, given, _ in columns for drop in _drops(line, given, least)]:
        fall, gap = max(drops)
        need(fall > 0 and gap > 0, "the network does not emit the operators")
        from_code = subject.settings["model"] or not subject.report["inputs"]
        compare(*((fall / gap, _TEMPERED_ERROR) if from_code else (1, 1)))
    return None


def _drops(logits: list[float], given: list[float], least: float) -> Iterator[tuple[float, float]]:
    """For each lesser entry that did not underflow, how far its logarithm and its logit are down."""
    top = given.index(max(given))
    for place, (logit, entry) in enumerate(zip(logits, given)):
        if place != top and entry >= least:
            yield math.log(given[top]) - math.log(entry), logits[top] - logit
