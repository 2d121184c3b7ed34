"""Reports on operators: which claims they must make, and the figures beside those."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .exact_claims import EXACT_RULES, asked_of_algebra, asked_of_structure, check_algebra
from .executed_claims import EXECUTED_RULES, check_drift, check_mixing, check_stored_format
from .fields import Fields, account_for_fields, below
from .ledger import Json, Ledger, need
from .matrix_reports import MATRIX_FIELDS, MATRIX_RULES, asked_in_any_basis, check_matrices
from .noisy_commands import NOISE_RULES
from .rules import check_claims
from .scope import scope_of
from .sequences import SEQUENCE_RULES, asked_of_a_network, check_network
from .specification import APPROVAL_RULES, asked_by_approval, check_specification
from .stored_claims import STORED_RULES, is_near
from .subject import DEFAULT_SETTINGS, Subject, decode

OPERATOR_RULES = (
    STORED_RULES
    | EXACT_RULES
    | EXECUTED_RULES
    | SEQUENCE_RULES
    | NOISE_RULES
    | APPROVAL_RULES
    | MATRIX_RULES
)
_OF_SNAPS = ("operators", "group", "monoid")
_OF_MACHINES = ("tracking", "stored_ends", "cones", "cell", "invariant")
_STORED_FIELDS = (
    "stored stored_ends.start stored_ends.readout cones.numbers invariant.low invariant.high "
    "cell.start.centre cell.start.radius cell.ops[][].centre cell.ops[][].radius"
).split()
_OF_AN_ARRAY = "dtype shape sha256 base64"
_OPERATOR_FIELDS = Fields(
    {
        *"group monoid mixing tracking safe_depth drift slots operators specification".split(),
        *below("group", "order name orbits"),
        *below("monoid", "order is_group reset_word"),
        *below("mixing", "count depth mass gain max_norm_gain"),
        *below("tracking", "dtype outputs safe_depth failing_word moves names is_given method"),
        *below("tracking", "is_shortest failure failure.place failure.expected failure.actual"),
        *"stored_ends cones cones.stages invariant invariant.states invariant.after cell".split(),
        *below("cell", "dtype start ops after logits"),
        *below("drift", "dtype tolerance safe_depth mass bound run"),
        *below("drift.bound", "step scale rate potentials ceiling"),
        *below("drift.run", "cycle state broken_at"),
        *below("operators[]", "name images leak"),
        *below("specification", "name generators relations standard claims left_out approved"),
        *below("specification", "binding.* definitions.*"),
        *below("specification.approved", "sha256 kind slots names images outputs stored_sha256"),
        *_STORED_FIELDS,
        *(path for array in _STORED_FIELDS for path in below(array, _OF_AN_ARRAY)),
        *below("settings", "step vocabulary threshold labels"),
        *below("settings", " ".join(DEFAULT_SETTINGS)),
    },
    {
        *"conventions repair operators[].margin drift.run.curve".split(),
        *below("mixing", "columns rows worst"),
        *below("tracking", "compared failure.margins failure.typical_margins"),
    },
)


def check_operators(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    fields = _OPERATOR_FIELDS
    if report["settings"].get("kind") == "matrix":
        fields = Fields(fields.ruled | MATRIX_FIELDS.ruled, fields.inert | MATRIX_FIELDS.inert)
    account_for_fields(report, fields, OPERATOR_RULES, ledger)
    subject = decode(report, ledger)
    if not subject.is_module:
        check_stored_format(subject)
    source = "none was compared with the report; give --operators"
    if files:
        from .sources import check_sources

        with ledger.part("the files"):
            source = check_sources(subject, files, ledger)
    else:
        ledger.aside |= {"inputs", "operators[].name", "specification.left_out"}
        ledger.aside |= report.keys() & {"names"}
    with ledger.part("the specification"):
        check_specification(subject, ledger)
    _check_figures(subject)
    check_claims(subject, report["claims"], _asked(subject), OPERATOR_RULES, ledger)
    unused = report["settings"].keys() - subject.settings.used
    ledger.aside.update(f"settings.{key}" for key in unused)
    if ledger.status == 0:
        ledger.scope = scope_of(subject, source)


def _check_figures(subject: Subject) -> None:
    """What the report gives beside its claims, and they then rely on."""

    def lacks(*keys: str) -> bool:
        return all(subject.report.get(key) in (None, [], {}) for key in keys)

    if subject.kind == "recurrent":
        need(lacks("mixing", "drift"), "it gives figures of another kind of operator")
        check_network(subject)
        check_algebra(subject)
    elif subject.kind == "matrix":
        need(
            lacks("mixing", "drift", *_OF_MACHINES), "it gives figures of another kind of operator"
        )
        check_matrices(subject)
    elif subject.mixes:
        need(lacks(*_OF_SNAPS, *_OF_MACHINES, "drift"), "it gives exact operators for mixers")
        check_mixing(subject)
    else:
        need(lacks("mixing", *_OF_MACHINES), "it gives figures of another kind of operator")
        near = subject.once(is_near)
        if near or not subject.snapped:  # otherwise the claim about the snap says what is wrong
            check_algebra(subject)
            check_drift(subject)


def _asked(subject: Subject) -> Iterator[Json]:
    settings = subject.settings
    if subject.kind == "recurrent":
        yield from asked_of_a_network(subject)
    elif subject.kind == "matrix":
        yield from asked_in_any_basis(subject)
    else:
        yield from _asked_of_matrices(subject)
    if not (subject.mixes or subject.kind == "matrix"):
        yield from asked_of_algebra(subject)
    if settings["command_noise"] is not None:
        yield {"type": "Robust", "noise": settings["command_noise"]}
    yield from asked_by_approval(subject)


def _asked_of_matrices(subject: Subject) -> Iterator[Json]:
    settings = subject.settings
    if subject.mixes:
        yield {"type": "NonNegativeEntries"}
    else:
        yield {"type": "Snaps", "to": subject.kind, "tolerance": settings["snap_tolerance"]}
    if subject.mixes or not (subject.exact or subject.kind == "signed"):
        yield {"type": "ColumnSums", "tolerance": settings["mass_tolerance"]}
    if subject.kind == "doubly-stochastic":
        yield {"type": "RowSums", "tolerance": settings["mass_tolerance"]}
    if subject.snapped:
        yield from asked_of_structure(subject)
    if settings["depth"] is not None:
        run = {key: settings[key] for key in ("depth", "tolerance")} | {"dtype": subject.dtype}
        yield {"type": "ProductDrift" if subject.mixes else "SlotDrift", **run}
