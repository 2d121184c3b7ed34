"""What a confirmed report is about, in words, from the fields that were rechecked."""

from collections.abc import Iterable, Iterator

from .ledger import how_many
from .rounding import NO_LIMIT
from .subject import Subject

_SHOWN = 8
_TOLERANCES = ("snap_tolerance", "mass_tolerance", "tolerance")


def scope_of(subject: Subject, source: str) -> list[str]:
    """`source` says how the operators were compared with their files."""
    report, settings = subject.report, subject.settings
    specification = report["specification"]
    names = f" ({listed(subject.names)})" if subject.names else ""
    operators = (
        f"{len(subject.stored):,}{names} on {how_many(subject.slots, 'slot')}, as {subject.kind}"
    )
    if report.get("fit") is not None:
        operators += "; fitted to embeddings, about which nothing is confirmed"
    is_network = subject.kind == "recurrent"
    lines = [
        *(_network_scope(subject, names) if is_network else [f"operators: {operators}"]),
        f"files: {source}",
        f"specification: {_presentation(subject)}",
    ]
    if definitions := specification["definitions"]:
        lines.append(f"definitions: {listed(map(' = '.join, definitions.items()))}")
    if specification["claims"]:
        lines.append(f"equations: {listed(specification['claims'])}")
    if left_out := specification.get("left_out"):
        lines.append(f"left out: {listed(left_out)}")
    if approved := specification.get("approved"):
        lines.append(f"approval: as quoted from the report with SHA-256 {approved['sha256']}")
    if tolerances := [f"{key} {settings[key]!r}" for key in _TOLERANCES if key in settings.used]:
        lines.append(f"tolerances: {listed(tolerances)}")
    depth, safe = settings["depth"], report["safe_depth"]
    unit = "token" if is_network else "command"
    asked = "none was asked for" if depth is None else f"asked for {how_many(depth, unit)}"
    found = "" if safe is None else f"; a length of up to {safe:,} is safe in {subject.dtype}"
    if is_network and safe == NO_LIMIT:
        found = f"; every length is safe in {subject.dtype}"
    return [*lines, f"depth: {asked}{found}"]


def _network_scope(subject: Subject, names: str) -> Iterator[str]:
    report = subject.report
    if subject.is_module:
        yield f"network: {subject.settings['step']}"
    else:
        tokens, units = how_many(len(subject.stored), "token"), how_many(subject.slots, "unit")
        yield f"network: three arrays, for {tokens} and {units}"
    if report["safe_depth"] is None:
        return
    if report["cell"] is not None:
        yield (
            "trusted: that the report's cell is the module's step, as the prover captured it, and "
            "the constants that the prover folded"
        )
    tracking = report["tracking"]
    states = how_many(len(tracking["outputs"]), "state")
    size = f"{states} and {how_many(len(tracking['moves']), 'token')}{names}"
    whose = "the user's, as the report quotes it" if subject.has_given_machine else "extracted"
    yield f"machine: {size}; {whose}"


def _presentation(subject: Subject) -> str:
    specification = subject.report["specification"]
    if not specification["generators"]:
        return "no presentation was given"
    if specification["name"] is None and specification["standard"] is not None:
        text = "no library entry, but the group of an action that the report itself gives"
    elif specification["name"] is None:
        text = f"<{listed(specification['generators'])} | {listed(specification['relations'])}>"
    else:
        pairs = (f"{g} = {operator}" for g, operator in specification["binding"].items())
        text = f"the library's {specification['name']}, with {listed(pairs)}"
    if subject.has_only_residuals:
        return f"{text}; only its relations' residuals on the stored matrices"
    if subject.settings["relations_only"]:
        return f"{text}; its relations only, so a quotient would pass"
    return text


def listed(names: Iterable[str]) -> str:
    items = list(names)
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
