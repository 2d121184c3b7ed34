"""How a report's figures differ from those of an earlier one, in words."""

from collections.abc import Mapping

from symverify.render.digest import shorten
from symverify.render.report import Report


def changed_figures(before: Report, after: Report) -> list[str]:
    was, now = _figures(before), _figures(after)
    return [
        f"{name} was {_shown(was[name])}, now {_shown(now[name])}"
        for name in was
        if was[name] != now[name]
    ]


def _shown(value: object) -> str:
    return "absent" if value is None else shorten(str(value), 60)


def _figures(report: Report) -> Mapping[str, object]:
    structure = report.group or report.monoid
    return {
        "the order": structure and structure.order,
        "the leak": f"{max((operator.leak for operator in report.operators), default=0):.1e}",
        "the safe depth": report.safe_depth,
    }
