"""Every field that a report may have. One that is not named here is never passed over."""

from typing import Any

from .ledger import Json, Ledger
from .subject import DEFAULT_SETTINGS


def _below(path: str, keys: str) -> set[str]:
    return {f"{path}.{key}" for key in keys.split()}


# Prose, provenance, and measurements from which no verdict follows.
_INERT = {
    *"title notes scope conventions versions times".split(),
    *"claims[].detail inputs[].name operators[].margin drift.run.curve".split(),
    *_below("mixing", "columns rows worst"),
    *_below("settings", "max_seconds max_megabytes matmul_precision"),
    *_below("settings", "model_arguments unused_hyper_parameters weights"),
}
# Tables whose keys are names that the user chose. Their rules account for every entry.
_BY_NAME = {
    "claims[].evidence.radii",
    *_below("specification", "binding definitions"),
    *_below("claims[].evidence.quotient", "images values"),
}
# A rule rechecks each of these, or puts it in `Ledger.aside` where it has no use for it.
_RULED = {
    *"schema_version verdict subject claims group monoid mixing tracking safe_depth drift".split(),
    *"slots operators specification inputs stored stored_ends settings inputs[].sha256".split(),
    *_below("claims[]", "kind about verdict statement evidence"),
    *_below("claims[].evidence", "leak change operator row column value total slot residual"),
    *_below("claims[].evidence", "not_commuting order slots word words equation relation"),
    *_below("claims[].evidence", "steps last_order quotient standard_order joint_order"),
    *_below("claims[].evidence", "commands error index mass gain vector images matrix"),
    *_below("claims[].evidence", "steps[].subgroup steps[].index quotient.modulus"),
    *_below("group", "order name orbits"),
    *_below("monoid", "order is_group reset_word"),
    *_below("mixing", "count depth mass gain max_norm_gain"),
    *_below("tracking", "dtype outputs safe_depth failing_word"),
    *_below("drift", "dtype tolerance safe_depth mass bound run"),
    *_below("drift.bound", "step scale rate potentials ceiling"),
    *_below("drift.run", "cycle state broken_at"),
    *_below("operators[]", "name images leak"),
    *_below("specification", "name generators relations standard claims left_out approved"),
    *_below("specification.approved", "sha256 kind slots names images outputs stored_sha256"),
    *_below("stored", "dtype shape sha256 base64"),
    *_below("stored_ends", "start readout"),
    *_below("stored_ends.start", "dtype shape sha256 base64"),
    *_below("stored_ends.readout", "dtype shape sha256 base64"),
    *_below("settings", " ".join(DEFAULT_SETTINGS)),
}


def account_for_fields(report: Json, ledger: Ledger) -> None:
    """List the inert fields, and hold back confirmation for each one that is not known."""
    unknown: dict[str, None] = {}

    def visit(value: Any, path: str) -> None:
        if isinstance(value, list):
            for item in value:
                if isinstance(item, dict | list):
                    visit(item, f"{path}[]")
        elif isinstance(value, dict):
            for key, item in value.items():
                # A key such as "group.order" must not pass for the field of that path.
                step = key if key.isidentifier() else repr(key)
                field = f"{path}.{step}" if path else step
                if field in _INERT:
                    ledger.aside.add(field)
                elif field in _RULED:
                    visit(item, field)
                elif field not in _BY_NAME:
                    unknown[field] = None

    visit(report, "")
    ledger.skipped.extend(f"{field}: this checker does not know that field" for field in unknown)
