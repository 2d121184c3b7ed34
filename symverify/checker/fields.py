"""Accounting for every field of a report. One that is not named is never passed over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .ledger import Json, Ledger
from .rules import Rule


@dataclass(frozen=True)
class Fields:
    """Paths such as `drift.run.cycle` and `operators[].name`.

    Something rechecks each that is `ruled`, or puts it in `Ledger.aside`. One that ends in `.*` is
    accounted for whole, as a table by name is. No verdict follows from those that are `inert`.
    """

    ruled: set[str]
    inert: set[str]


def below(path: str, keys: str) -> set[str]:
    return {f"{path}.{key}" for key in keys.split()}


_OF_EVERY_REPORT = Fields(
    {
        *"schema_version verdict subject claims inputs inputs[].sha256 settings".split(),
        *below("claims[]", "kind about verdict theorem.* evidence.*"),
    },
    {
        *"title notes scope versions times inputs[].name".split(),
        *below("claims[]", "statement detail reason rests_on assumes"),
        *below("settings", "max_seconds max_megabytes matmul_precision"),
        *below("settings", "model_arguments unused_hyper_parameters weights"),
    },
)


def account_for_fields(
    report: Json, own: Fields, rules: Mapping[str, Rule], ledger: Ledger
) -> None:
    """List the inert fields, and hold back confirmation for each one that is not known."""
    unknown: dict[str, None] = {}
    inert = _OF_EVERY_REPORT.inert | own.inert

    def visit(value: Any, path: str, ruled: set[str]) -> None:
        if isinstance(value, list):
            for item in value:
                if isinstance(item, dict | list):
                    visit(item, f"{path}[]", ruled)
        elif isinstance(value, dict):
            for key, item in value.items():
                # A key such as "group.order" must not pass for the field of that path.
                step = key if key.isidentifier() else repr(key)
                field = f"{path}.{step}" if path else step
                if field in inert:
                    ledger.aside.add(field)
                elif field in ruled:
                    visit(item, field, ruled)
                elif f"{field}.*" not in ruled:
                    unknown[field] = None

    visit(report, "", _OF_EVERY_REPORT.ruled | own.ruled)
    evidence = {name: below("claims[].evidence", rule.evidence) for name, rule in rules.items()}
    for claim in report["claims"]:
        visit(claim["evidence"], "claims[].evidence", evidence.get(claim["theorem"]["type"], set()))
    ledger.skipped.extend(f"{field}: this checker does not know that field" for field in unknown)
