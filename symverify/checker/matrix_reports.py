"""Reports on matrices in any basis: which claims they must make, and a rule for each."""

from collections.abc import Iterator

from .balls import Ball, adjoint, unit_matrix
from .character_tables import check_description
from .characters import check_faithful, irreducibles, kept_forms
from .exact_claims import asked_of_algebra, check_algebra, defined_action
from .fields import Fields, below
from .ledger import Json, need
from .matrix_drift import check_straying, state_stays
from .matrix_relations import check_broken_relator, has_small_residual, is_nearly_satisfied
from .matrix_snaps import check_distances, confirm_bound, exact_matrices
from .rules import Rule
from .subject import EXACT_KINDS, Subject
from .words import TOKEN, acting

_MATRIX_ARRAYS = {*below("representation", "basis unitary fine"), "straying.run.state"}
_OF_MATRICES = {
    *"names representation straying settings.embeddings".split(),
    *below("representation", "distance degrees parts classes faithful kernel blocks error"),
    *below("representation", "fine_blocks rungs rungs[].base rungs[].letters"),
    *below("representation.parts[]", "degree multiplicity name character blocks"),
    *below("representation.classes[]", "word size order value"),
    *below("representation.kernel", "order words"),
    *below("straying", "dtype tolerance safe_depth block run run.cycle run.length run.error"),
    *_MATRIX_ARRAYS,
    *(path for array in _MATRIX_ARRAYS for path in below(array, "dtype shape sha256 base64")),
}
MATRIX_FIELDS = Fields(_OF_MATRICES, {"fit", "settings.elements"})


def check_matrices(subject: Subject) -> None:
    """What the report gives beside its claims."""
    report, names, ledger = subject.report, subject.names, subject.ledger
    need(all(type(name) is str for name in names), "a name is malformed")
    need(len(set(names)) == len(names) == len(subject.stored), "the names do not fit the matrices")
    need(subject.settings["command_noise"] is None, "it asks about noise, which this kind has not")
    need(list(subject.images) == (names if subject.snapped else []), "the operators are misnamed")
    need((report["representation"] is not None) == subject.snapped, "the snap is out of place")
    is_fitted = report["fit"] is not None
    need(subject.settings["embeddings"] is is_fitted, "the fit is out of place")
    check_algebra(subject)
    if not subject.snapped:
        if report["specification"]["name"] is None:
            ledger.aside.add("specification.standard")
        need(report["straying"] is report["safe_depth"] is None, "the safe depth is out of place")
        return
    with ledger.part("the representation"):
        check_description(subject)
    with ledger.part("the drift"):
        check_straying(subject)


def asked_in_any_basis(subject: Subject) -> Iterator[Json]:
    settings, specification = subject.settings, subject.report["specification"]
    near = {"tolerance": settings["snap_tolerance"]}
    if not subject.has_only_residuals:
        yield {"type": "NearRepresentation", "presented": bool(specification["generators"]), **near}
    unsnapped = "SmallResidual" if subject.has_only_residuals else "NearRelation"
    for theorem in asked_of_algebra(subject):
        is_of_stored = theorem["type"] == "RelationHolds" and not subject.snapped
        yield theorem | {"type": unsnapped, **near} if is_of_stored else theorem
    if subject.snapped:
        yield from ({"type": name} for name in ("Decomposes", "KeepsForms", "FormsChange"))
    if settings["depth"] is not None:
        run = {key: settings[key] for key in ("depth", "tolerance")}
        yield {"type": "StateDrift", "dtype": subject.dtype, **run}


def _is_near_a_representation(subject: Subject, theorem: Json, evidence: Json) -> bool | None:
    if not subject.snapped:
        check_broken_relator(subject, theorem["tolerance"], evidence)
        return False
    words = acting(subject.once(defined_action))
    for text in subject.report["specification"]["relations"]:
        subject.ledger.tick()
        need("!=" not in TOKEN.findall(text) and words.equal(text), f"they break {text}")
    check_distances(subject, theorem["tolerance"])
    check_faithful(subject)
    return True


def _decomposes(subject: Subject, theorem: Json, _: Json) -> bool:
    parts = subject.once(irreducibles)
    found = [part.degree for part in parts], [len(part.blocks) for part in parts]
    need((theorem["degrees"], theorem["multiplicities"]) == found, "the parts differ")
    return True


def _keeps_forms(subject: Subject, theorem: Json, _: Json) -> bool:
    need((theorem["linear"], theorem["quadratic"]) == kept_forms(subject), "the counts differ")
    return True


def _forms_change(subject: Subject, theorem: Json, _: Json) -> bool:
    exact, same = subject.once(exact_matrices), Ball(unit_matrix(subject.slots))
    trivial = (block for x in subject.once(irreducibles) if x.is_trivial for block in x.blocks)
    rows = [row for block in trivial for row in exact.spans[block]]
    need((theorem["linear"] is None) == (not rows), "the linear forms are out of place")
    for matrix in subject.matrices():
        subject.ledger.tick()
        turned = exact.in_own_basis(matrix)
        squared = Ball(adjoint(turned.centre), turned.radius) @ turned
        confirm_bound(squared - same, theorem["quadratic"], "the change in the squared length")
        if rows:
            moved, zeros = turned - same, [0.0] * subject.slots
            kept = [row if i in rows else zeros for i, row in enumerate(moved.centre)]
            confirm_bound(Ball(kept, moved.radius), theorem["linear"], "the linear forms' change")
    return True


def _near_representation_sentence(theorem: Json) -> str:
    exact = "satisfy the relations and " if theorem["presented"] else ""
    near = f"the matrices are within {theorem['tolerance']!r} of exact ones"
    return f"{near} that {exact}generate a finite group"


def _parts_sentence(theorem: Json) -> str:
    pairs = zip(theorem["multiplicities"], theorem["degrees"])
    sizes = " + ".join(f"{times} x {size}" if times > 1 else str(size) for times, size in pairs)
    return f"the exact matrices have irreducible parts of sizes {sizes}"


def _forms_change_sentence(theorem: Json) -> str:
    text = (
        f"in the report's basis, a command changes |y|^2 by at most {theorem['quadratic']!r} of it"
    )
    if theorem["linear"] is None:
        return text
    return f"{text}, and the trivial parts by at most {theorem['linear']!r} of |y|"


MATRIX_RULES = {
    "NearRepresentation": Rule(
        "snap",
        "stored",
        _near_representation_sentence,
        _is_near_a_representation,
        evidence="relation gap reach",
    ),
    "NearRelation": Rule(
        "relation",
        "stored",
        "{text} for some matrices within {tolerance!r}".format_map,
        is_nearly_satisfied,
        evidence="relation gap reach",
    ),
    "SmallResidual": Rule(
        "relation",
        "stored",
        "{text} to within {tolerance!r} for the stored matrices".format_map,
        has_small_residual,
        evidence="least most",
    ),
    "Decomposes": Rule(
        "decomposition",
        "exact",
        _parts_sentence,
        _decomposes,
        EXACT_KINDS,
        answers=("degrees", "multiplicities"),
    ),
    "KeepsForms": Rule(
        "conservation",
        "exact",
        "the exact matrices keep this many forms: {linear:,} linear, {quadratic:,} quadratic".format_map,
        _keeps_forms,
        EXACT_KINDS,
        answers=("linear", "quadratic"),
    ),
    "FormsChange": Rule(
        "conservation",
        "stored",
        _forms_change_sentence,
        _forms_change,
        EXACT_KINDS,
        answers=("linear", "quadratic"),
    ),
    "StateDrift": Rule(
        "drift",
        "executed",
        "runs up to length {depth:,} in {dtype} err by at most {tolerance!r} of the state's norm".format_map,
        state_stays,
        EXACT_KINDS,
    ),
}
