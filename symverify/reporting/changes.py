"""What differs between two reports, in words."""

from collections.abc import Callable, Mapping

from symverify.algebra.notation import format_images
from symverify.reporting.digest import shorten
from symverify.reporting.report import Report


def changed_operators(before: Report, after: Report) -> list[str]:
    return _changes(_operators, before, after) + _changes(_size, before, after)


def changed_figures(before: Report, after: Report) -> list[str]:
    return _changes(_figures, before, after)


def _changes(
    view: Callable[[Report], Mapping[str, object]], before: Report, after: Report
) -> list[str]:
    was, now = view(before), view(after)
    return [
        f"{name} was {_shown(was.get(name))}, now {_shown(now.get(name))}"
        for name in {**was, **now}
        if was.get(name) != now.get(name)
    ]


def _shown(value: object) -> str:
    return "absent" if value is None else shorten(str(value), 60)


def _operators(report: Report) -> Mapping[str, object]:
    return {operator.name: format_images(operator.images) for operator in report.operators}


def _size(report: Report) -> Mapping[str, object]:
    return {"the number of slots": report.slots}


def _figures(report: Report) -> Mapping[str, object]:
    return {
        "the order": report.group and report.group.order,
        "the leak": f"{max((operator.leak for operator in report.operators), default=0):.1e}",
        "the safe depth": report.safe_depth,
    }
