"""The parts of a report that people read, shared by the renderers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from symverify.claims.claim import Claim, Verdict, no_snap
from symverify.errors import count
from symverify.render.page import Page

_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "unknown", "proved")

# Kinds of claim that users ask for by name. The rest keep their order.
_LEADING = ("equation", "presents", "approval", "intervals", "drift", "robustness", "equivariance")
_TOPICS = {
    "commutation": "which pairs commute",
    "derivation": "derived swaps",
    "order": "the order",
    "decomposition": "the irreducible parts",
}


@dataclass(frozen=True)
class Entry:
    """A claim, and the `text` that stands for it, or for it and others like it."""

    claim: Claim
    text: str


def shorten(text: str, most: int = 160) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def condensed(claims: Sequence[Claim], most: int = 8) -> list[Entry]:
    """`claims`, with each run of over `most` of one kind and verdict cut short.

    Those that are unknown only for want of a snap are one entry.
    """
    moot = [claim for claim in claims if claim.reason == no_snap().reason]
    if moot[1:]:
        others = [claim for claim in claims if claim.reason != no_snap().reason]
        folded = f"{moot[0].statement}; and {count(len(moot) - 1, 'more claim')}"
        return [*condensed(others, most), Entry(moot[0], folded)]
    sizes = Counter((claim.kind, claim.verdict) for claim in claims)
    shown: Counter[tuple[str, str]] = Counter()
    kept = []
    for claim in claims:
        key = claim.kind, claim.verdict
        shown[key] += 1
        allowed = most if sizes[key] <= most or claim.verdict == "refuted" else 0
        if shown[key] <= allowed:
            kept.append(Entry(claim, claim.statement))
        elif shown[key] == allowed + 1:
            rest = count(sizes[key] - allowed, f"more {claim.kind}" if allowed else claim.kind)
            kept.append(Entry(claim, f"{rest}, such as {claim.statement}"))
    return kept


def by_urgency(claims: Sequence[Claim]) -> list[Entry]:
    """The condensed claims: refuted, then unknown, then proved."""
    return sorted(condensed(claims), key=lambda entry: _WORST_FIRST.index(entry.claim.verdict))


def in_order(claims: Sequence[Claim]) -> list[Claim]:
    """Refuted, then unknown, then proved, and of each first what the user asked about."""
    places = {kind: place for place, kind in enumerate(_LEADING)}
    return sorted(
        claims, key=lambda x: (_WORST_FIRST.index(x.verdict), places.get(x.kind, len(places)))
    )


def parted(page: Page) -> tuple[list[Entry], list[Claim]]:
    """The entries to show, and the routine claims to fold. Only a kind that is all proved is folded."""
    shown: list[Claim] = []
    routine: list[Claim] = []
    failed = {claim.kind for claim in page.claims if claim.verdict != "proved"}
    for claim in page.claims:
        (routine if claim.kind not in failed and page.is_routine(claim) else shown).append(claim)
    if not routine[1:]:  # which would take a line either way
        shown, routine = shown + routine, []
    return by_urgency(in_order(shown)), routine


def topics(routine: Sequence[Claim]) -> str:
    """What stands for the folded claims."""
    kinds = Counter(claim.kind for claim in routine)
    names = (
        count(number, kind) if kind == "relation" else _TOPICS.get(kind, kind)
        for kind, number in kinds.items()
    )
    return f"{count(len(routine), 'routine claim')}: {', '.join(names)}"


def failures(claims: Sequence[Claim]) -> list[str]:
    """Each claim that is not proved, with its witness or reason, the most urgent first."""
    words = {"refuted": "Not true", "unknown": "Not settled"}
    return [
        f"{words[entry.claim.verdict]}: {shorten(entry.text)}. {entry.claim.detail}"
        for entry in by_urgency(claims)
        if entry.claim.verdict in words
    ]


def advice(page: Page) -> list[str]:
    """What to do about the verdict."""
    if page.verdict == "proved":
        return [" ".join(page.steps) or "Nothing needs to change.", *page.notes]
    mend = f"To mend it, run: {page.command}" if page.command else remedy(page)
    failure = failures(page.claims)[0]
    return [f"Do not deploy this. {failure}", *page.notes, *filter(None, [mend])]


def remedy(page: Page) -> str:
    """What to do about the first refutation, if anything is known."""
    remedies = (claim.theorem.remedy for claim in page.claims if claim.verdict == "refuted")
    return next(filter(None, remedies), "")


def tally(page: Page) -> str:
    """The headline: how many claims hold, and their scope."""
    verdicts = Counter(claim.verdict for claim in page.claims)
    counts = ", ".join(f"{verdicts[v]:,} {v}" for v in _WORST_FIRST if verdicts[v])
    if page.verdict == "proved":
        counts = (
            f"all {count(len(page.claims), 'claim')} hold" if page.claims[1:] else "the claim holds"
        )
    return "; ".join([counts, *page.scope])
