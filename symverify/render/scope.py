"""What a verdict covers and assumes, in the phrases that go beside it in every headline."""

from collections.abc import Iterator

from symverify.errors import count, listing
from symverify.render.report import Report
from symverify.subjects.permutations.drift.bounds import NO_LIMIT

_CONSTRAINTS = {
    "column": "a column softmax",
    "row": "a row softmax",
    "sinkhorn": "20 rounds of Sinkhorn",
    "hard": "a hard maximum",
}
_NAMES_SHOWN = 4
_LONGEST = 200


def scope(report: Report) -> list[str]:
    """The depth if it is limited, then the `conditions`."""
    proved = report.verdict == "proved"
    return [*depth_limit(report.safe_depth if proved else None), *conditions(report)]


def depth_limit(safe_depth: int | None) -> list[str]:
    if safe_depth is None or safe_depth >= NO_LIMIT:
        return []
    return [f"for up to {count(safe_depth, 'command')}"]


def conditions(report: Report) -> list[str]:
    """What the operators were held to, how they were read, and what was left out."""
    unbounded = report and report.subject == "operators" and report.safe_depth is None
    phrases = ["no depth was proved"] if unbounded else []
    phrases += [*_specification(report), *_assumptions(report), *_left_out(report)]
    return [text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..." for text in phrases]


def _specification(report: Report) -> Iterator[str]:
    asked, settings = report.specification, report.settings
    if report.subject == "module":
        shapes = listing(map(str, settings["shapes"]), _NAMES_SHOWN)
        yield f"over the reals, for inputs of shape {shapes}, in {settings['mode']} mode"
    if report.subject == "map":
        yield f"for the matrix alone, within {settings['tolerance']:g}"
    if report.subject != "operators":
        return
    name = asked.name or "the given presentation"
    if settings["kind"].endswith("stochastic"):
        yield f"for the given matrices only, as {settings['kind']}"
    elif asked.generators and settings["relations_only"]:
        yield f"against only the relations of {name}, which a smaller group may also satisfy"
    elif asked.generators:
        yield f"against {name}"
    elif asked.claims or asked.approved or settings.get("interval_system"):
        yield "no presentation was given"
    else:
        yield "no specification was given"
    bound = list(asked.binding.values())
    by_name = all(generator.lower() == name.lower() for generator, name in asked.binding.items())
    if not by_name and report.operators and bound != [op.name for op in report.operators]:
        pairs = (f"{operator} as {generator}" for generator, operator in asked.binding.items())
        yield f"taking {listing(pairs, _NAMES_SHOWN)}"
    if settings["kind"] == "recurrent":
        yield "the outputs were not compared with labels"


def _assumptions(report: Report) -> Iterator[str]:
    settings = report.settings
    ending = _CONSTRAINTS.get(settings.get("constraint") or "")
    if settings.get("controller"):
        yield f"assuming a Linear/ReLU stack with {ending}"
    elif settings.get("logits"):
        yield f"assuming {ending} of the logits"
    if settings.get("orientation") == "row":
        yield "assuming y = x @ M"
    if unused := settings.get("unused_hyper_parameters"):
        yield f"assuming that {listing(unused, _NAMES_SHOWN)} of the checkpoint do not affect the model"
    if precision := settings.get("matmul_precision"):
        yield f"in {settings['dtype']}, with Torch's float32 products set to {precision}"


def _left_out(report: Report) -> Iterator[str]:
    if not (prefix := report.settings.get("weights", "state_dict")).endswith("state_dict"):
        yield f"only the network under {prefix} was built"
    if key := report.settings.get("key"):
        yield f"only {key} was read"
    if names := report.specification.left_out:
        yield f"{listing(names, _NAMES_SHOWN)} {'were' if names[1:] else 'was'} left out"
