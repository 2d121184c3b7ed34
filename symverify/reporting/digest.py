"""The parts of a report that people read, shared by the renderers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from symverify.algebra.notation import slot_name
from symverify.errors import count, listing
from symverify.floats.drift import NO_LIMIT
from symverify.proofs.claim import Claim
from symverify.proofs.drift import Drift
from symverify.reporting.report import Report


def shorten(text: str, most: int = 160) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def condensed(claims: Sequence[Claim], most: int = 8) -> list[Claim]:
    """`claims`, with each run of over `most` of one kind and verdict cut short."""
    sizes = Counter((claim.kind, claim.verdict) for claim in claims)
    shown: Counter[tuple[str, str]] = Counter()
    kept = []
    for claim in claims:
        key = claim.kind, claim.verdict
        shown[key] += 1
        allowed = most if sizes[key] <= most or claim.verdict == "refuted" else 0
        if shown[key] <= allowed:
            kept.append(claim)
        elif shown[key] == allowed + 1:
            rest = count(sizes[key] - allowed, f"{'more ' * bool(allowed)}{claim.kind}")
            kept.append(replace(claim, statement=f"{rest}, such as {claim.statement}"))
    return kept


def tally(report: Report) -> str:
    verdicts = Counter(claim.verdict for claim in report.claims)
    if report.verdict == "proved":
        return f"all {count(len(report.claims), 'claim')} hold"
    return ", ".join(
        f"{verdicts[v]:,} {v}" for v in ("refuted", "unknown", "proved") if verdicts[v]
    )


def facts(report: Report) -> list[tuple[str, str]]:
    """Labelled findings other than the claims."""
    found = []
    binding = report.specification.binding
    if any(generator != operator for generator, operator in binding.items()):
        found.append(("binding", listing(f"{name} = {bound}" for name, bound in binding.items())))
    if (group := report.group) and report.slots:
        if group.name:
            found.append(("group", group.name))
        sums = (
            listing((slot_name(slot, report.slots) for slot in orbit), 12) for orbit in group.orbits
        )
        found.append(("orbits", listing(f"{{{slots}}}" for slots in sums) + "; each keeps its sum"))
    if drift := report.drift:
        found.append(("depth", _depth(drift)))
    return found


def _depth(drift: Drift) -> str:
    depth = "any number of" if drift.safe_depth == NO_LIMIT else f"{drift.safe_depth:,}"
    text = f"{depth} commands are proved within {drift.tolerance:g} in {drift.dtype}"
    if drift.mass:
        text += f", changing the total by at most {drift.mass * 1.05:.2g} of sum(abs(x))"
    if drift.run and drift.run.broken_at:
        return f"{text}; a run breaks at {drift.run.broken_at:,}"
    return text + "; no run was seen to break" * (drift.safe_depth < NO_LIMIT)
