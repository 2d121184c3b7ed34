"""The claims about the algebra of exact operators, whichever kind they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat

from symverify.algebra.permutations.group import Group
from symverify.algebra.permutations.images import is_permutation, orbits
from symverify.algebra.presentations.naming import name_group
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Interpretation, Word, spell
from symverify.budget import Meter, skipped
from symverify.claims.claim import Claim, no_snap, worst
from symverify.errors import InputError, OutOfBudget, count
from symverify.exact import digits
from symverify.solver.smt import Prover
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.findings import GroupRecord, MonoidRecord
from symverify.subjects.permutations.order import prove_order
from symverify.subjects.permutations.presents import prove_presents
from symverify.subjects.permutations.relations import prove_relation
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.settings import PermutationSettings, Specified
from symverify.subjects.permutations.statements import EquationHolds, RelationHolds

_RESET_SHARE = 0.5  # of the time that is left, so that some remains for the order
# Every relation gets a claim and a line of the report, even once the time is up.
_CLAIM_BYTES = 1_200
_CLAIM_COST = 40_000
_UNMETERED_CLAIMS = 50_000


@dataclass(frozen=True)
class _Structure:
    """The generated group or monoid, as far as it is proved."""

    claims: Sequence[Claim] = ()
    order: int | None = None
    group: Group | None = None
    monoid: MonoidRecord | None = None


@dataclass(frozen=True)
class Algebra:
    claims: list[Claim]
    notes: list[str]
    group: GroupRecord | None
    monoid: MonoidRecord | None


def prove_algebra(
    action: Action | None,
    request: Request,
    options: Specified,
    prover: Prover,
    *,
    as_monoid: bool,
    residuals: Sequence[float | None] = (),
) -> Algebra:
    """The relations first, then the user's claims, the order and `presents`.

    No `action` means no snap. The group's name and the hints come last, as nothing rests on them.
    """
    given = request.presentation
    asked = len(request.relations) + len(request.claims)
    prover.meter.reserve(_CLAIM_BYTES * asked, f"reporting on {count(asked, 'relation')}")
    prover.meter.expect(
        _CLAIM_COST * (asked - _UNMETERED_CLAIMS), f"reporting on {count(asked, 'relation')}"
    )
    extended: Action | None = None
    equations: Equations | OutOfBudget = no_snap()
    if action:
        try:
            extended = _extended(action, request, prover.meter)
            equations = Equations(extended, prover)
        except OutOfBudget as reason:
            equations = reason
    relations = [
        prove_relation(RelationHolds(str(relation)), relation, equations, residual)
        for relation, residual in zip(request.relations, chain(residuals, repeat(None)))
    ]
    claims = relations + [
        prove_relation(EquationHolds(str(claim)), claim, equations) for claim in request.claims
    ]

    meter = prover.meter
    found = _structure(action, as_monoid, meter) if action else _Structure()
    if found.group:
        meter = meter.holding(found.group.bytes)
    needless = options.relations_only and found.order is None
    claims += [claim for claim in found.claims if not (needless and claim.kind == "order")]
    if isinstance(options, PermutationSettings) and options.interval_system:
        from symverify.subjects.permutations.intervals import prove_action_intervals

        claims += prove_action_intervals(action, found.order if found.group else None, meter)
    if given and not options.relations_only:
        claims.append(
            prove_presents(
                given, extended or action, relations, found.order, meter, as_monoid=as_monoid
            )
        )
    broken = worst(relations) == "refuted"
    notes = _hints(action, request, options, meter) if action and broken else []
    record = None
    if action and found.group:
        name = None
        try:
            name = name_group(action, found.group, meter)
        except OutOfBudget as reason:
            notes.append(skipped("Naming the group", reason))
        slots = [orbit.tolist() for orbit in orbits(action.images)]
        record = GroupRecord(order=digits(found.group.order), name=name, orbits=slots)
    return Algebra(claims, notes, record, found.monoid)


def _structure(action: Action, as_monoid: bool, meter: Meter) -> _Structure:
    if not as_monoid:
        return _group(action, meter)
    from symverify.subjects.permutations.monoids import prove_monoid_order, prove_reset

    reset = prove_reset(action, meter.share(_RESET_SHARE))
    if action.invertible:
        found = _group(action, meter)
    else:
        counted, order = prove_monoid_order(action, meter)
        found = _Structure([counted], order)
    monoid = MonoidRecord(
        order=digits(found.order) if found.order else None,
        is_group=action.invertible,
        reset_word=reset.evidence.get("word"),
    )
    return replace(found, claims=[*found.claims, reset], monoid=monoid)


def _group(action: Action, meter: Meter) -> _Structure:
    counted, group = prove_order(action, meter)
    return _Structure([counted], group.order if group else None, group)


def _hints(action: Action, request: Request, options: Specified, meter: Meter) -> list[str]:
    from symverify.subjects.permutations.hints import relation_hints

    written = request.written
    if not (action.invertible and written and len(request.binding) == len(written.generators)):
        return []
    bound = action.select(request.binding.values())
    orientation = None if options.kind == "recurrent" else options.orientation
    return relation_hints(written, bound, orientation, meter)


def _extended(action: Action, request: Request, meter: Meter) -> Action:
    """`action` with the request's definitions, once no word is seen to invert what has no inverse."""
    if not action.invertible:
        invertible = {name: is_permutation(action[name]) for name in action.names}
        for name, word in request.definitions.items():
            invertible[name] = _is_invertible(word, invertible)
        for relation in (*request.relations, *request.claims):
            _is_invertible(relation.left, invertible)
            _is_invertible(relation.right, invertible)
    return action.extended(request.definitions, meter)


def _is_invertible(word: Word, generators: dict[str, bool]) -> bool:
    """Raises `InputError` if `word` itself takes an inverse that does not exist."""

    def inverse(exists: bool) -> bool:
        if not exists:
            raise InputError(f"{spell(word)[:80]} inverts an operator that merges slots.")
        return True

    return Interpretation[bool](lambda atom: generators.get(str(atom), True), all, inverse).of(word)
