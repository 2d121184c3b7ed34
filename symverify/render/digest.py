"""The parts of a report that people read, shared by the renderers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from symverify.algebra.notation.cycles import slot_name
from symverify.claims.claim import Claim, Verdict
from symverify.errors import count, listing
from symverify.render.report import Report
from symverify.render.scope import scope
from symverify.subjects.permutations.drift.bounds import NO_LIMIT
from symverify.subjects.permutations.drift.prove import Drift

_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "unknown", "proved")
_REMEDIES = {
    "snap": "Train for longer, or check that the task is a permutation at all.",
    "conservation": "Normalise each column, as a column softmax does.",
    "relation": "Check the training data of the operators in that relation, and their binding.",
    "presents": "Look for commands that were learned as the identity or as one another.",
    "equation": "Check the training data and the names of those commands.",
    "drift": "Train to a smaller leak, use a wider format, or deploy the exact operators.",
    "approval": "Find out why the operators changed. If it was meant, approve this report.",
    "robustness": "Round commands to one-hot before the controller, or train with noisy commands.",
}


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


def by_urgency(report: Report) -> list[Claim]:
    """The condensed claims: refuted, then unknown, then proved."""
    return sorted(condensed(report.claims), key=lambda claim: _WORST_FIRST.index(claim.verdict))


def failures(report: Report) -> list[str]:
    """Each claim that is not proved, with its witness or reason, the most urgent first."""
    failed = (claim for claim in by_urgency(report) if claim.verdict != "proved")
    return [
        f"Not {'true' if c.verdict == 'refuted' else 'settled'}: {shorten(c.statement)}. {c.detail}"
        for c in failed
    ]


def advice(report: Report) -> list[str]:
    """What to do about the verdict."""
    if report.verdict == "proved":
        limited = report.safe_depth is not None and report.safe_depth < NO_LIMIT
        steps = [f"Keep runs to {report.safe_depth:,} commands."] if limited else []
        if limited and report.settings.get("kind") == "permutation":
            steps.append("For longer ones, deploy the exact operators with symverify export.")
        if "no specification was given" in scope(report):
            steps.append("To prove that these are the operators you meant, give a presentation.")
        return [" ".join(steps) or "Nothing needs to change.", *report.notes]
    kinds = dict.fromkeys(claim.kind for claim in report.claims if claim.verdict == "refuted")
    steps = [_REMEDIES[kind] for kind in kinds if kind in _REMEDIES][:1]
    return [f"Do not deploy this. {failures(report)[0]}", *report.notes, *steps]


def tally(report: Report) -> str:
    """The headline: how many claims hold, and their scope."""
    verdicts = Counter(claim.verdict for claim in report.claims)
    counts = ", ".join(f"{verdicts[v]:,} {v}" for v in _WORST_FIRST if verdicts[v])
    if report.verdict == "proved":
        counts = (
            f"all {len(report.claims):,} claims hold" if report.claims[1:] else "the claim holds"
        )
    return "; ".join([counts, *scope(report)])


def facts(report: Report) -> list[tuple[str, str]]:
    """Labelled findings other than the claims."""
    found = []
    binding = report.specification.binding
    if any(generator != operator for generator, operator in binding.items()):
        found.append(("binding", listing(f"{name} = {bound}" for name, bound in binding.items())))
    if (group := report.group) and report.slots:
        if group.name:
            found.append(("group", group.name))
        degree = sum(map(len, group.orbits))
        kept = "; each keeps its sum" * (report.settings.get("kind") in ("permutation", "function"))
        sums = (listing((slot_name(slot, degree) for slot in orbit), 12) for orbit in group.orbits)
        found.append(("orbits", listing(f"{{{slots}}}" for slots in sums) + kept))
    if drift := report.drift:
        found.append(("depth", _depth(drift)))
    if tracking := report.tracking:
        word = tracking.failing_word
        failure = f"a word of {len(word):,} fails" if word else "no word was seen to fail"
        found.append(
            ("depth", f"every word of up to {tracking.safe_depth:,} commands is proved; {failure}")
        )
    if mixing := report.mixing:
        worst = (f"{m.name} (columns {m.columns:.1e}, rows {m.rows:.1e})" for m in mixing.worst)
        found += [
            (
                "sums",
                f"over {mixing.count:,} matrices, columns miss 1 by {mixing.columns:.2g} and rows by {mixing.rows:.2g}",
            ),
            ("worst", listing(worst, 5)),
            (
                "products",
                f"of {mixing.depth:,} lose at most {mixing.mass * 1.05:.2g} of the mass, with a "
                f"gain of at most 1 + {mixing.gain * 1.05:.2g}",
            ),
        ]
    return found


def _depth(drift: Drift) -> str:
    depth = "any number of" if drift.safe_depth == NO_LIMIT else f"{drift.safe_depth:,}"
    text = f"{depth} commands are proved within {drift.tolerance:g} in {drift.dtype}"
    if drift.mass:
        text += f", changing the total by at most {drift.mass * 1.05:.2g} of sum(abs(x))"
    if drift.run and drift.run.broken_at:
        return f"{text}; a run breaks at {drift.run.broken_at:,}"
    return text + "; no run was seen to break" * (drift.safe_depth < NO_LIMIT)
