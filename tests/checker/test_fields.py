"""Every field of a report is rechecked, or listed as not rechecked."""

import copy
import json
import re

import pytest
from forging import forged, honest

from symverify.checker.recheck import recheck
from symverify.checker.subject import DEFAULT_SETTINGS
from symverify.subjects.permutations.settings import PermutationSettings

REPORTS = [
    *("s3", "blurred", "quotient", "braids", "only relations", "one sign", "function"),
    *("approved", "unapproved mixers", "approved machine", "left out"),
    "given machine",
    *("robust", "fragile"),
    *("longer monoid", "no reset", "losing", "a4 x z2", "contested"),
    *("map", "skew map", "signed map", "intervals", "no intervals", "laws"),
    *("plane", "half of the turns", "no sixth", "residuals"),
]
# Another witness may serve as well. The checker has replayed whichever one it was given.
WITNESSES = (
    r"drift\.run\.(state|cycle).*|drift\.bound\.potentials.*"
    r"|claims\[commutation\]\.evidence\.not_commuting\[\]\[\]"
    r"|claims\[presents\]\.evidence\.(word|equation|quotient\..*|steps(\[\]\.subgroup)?)"
    r"|claims\[order\]\.evidence\.factors(\[\]\.(program|elements|base).*)?"
    r"|claims\[snap\]\.evidence\.potentials\..*|claims\[intervals\]\.evidence\.points\[\]"
    r"|claims\[robustness\]\.evidence\.(vector\[\]|operator|cuts\[\].*)|tracking\.failing_word.*"
    r"|claims\[reset\]\.evidence\.slots\[\]|claims\[drift\]\.evidence\.(commands|slot)"
    r"|representation\.rungs\[\]\.(base|letters.*)|straying\.(block|run\.(cycle.*|length))"
)
# A larger one of these is still a bound.
BOUNDS = (
    r"representation\.error|claims\[conservation\]\.theorem\.(linear|quadratic)"
    r"|claims\[(snap|relation)\]\.evidence\.(reach|most)"
)
# Without one of these a report only says less.
OPTIONAL = (
    r"group\.name|tracking\.(failing_word|failure)|drift\.run(\.broken_at)?|specification\.(name|left_out|approved)"
    r"|claims\[order\]\.evidence\.factors|claims\[intervals\]\.evidence\.(points|point|interval)"
    r"|claims\[equivariance\]\.evidence\.(word|row|column|error)"
    r"|straying\.run|representation\.parts\[\]\.name|claims\[relation\]\.evidence\.most"
)
ABSENT = object()


def changes(value):
    """Other values for one field, which is a leaf, a list or a mapping."""
    if isinstance(value, dict):
        yield from ({}, None, value | {"certified": True})
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
    elif isinstance(value, list):
        yield from ([], value[1:], value[:-1], [*value, value[-1] if value else "op1"])
    elif value in ("proved", "refuted", "unknown"):
        yield from ("proved", "refuted", "unknown")
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, str):
        yield from (str(int(value) + 1) if value.isdigit() else value[:-1] + "7", None)
    elif value is None:
        yield from (1, "S3", [[0]])
    else:
        yield from (value + 1 if isinstance(value, int) else value * 1.5 + 1e-3, None)


def fields(value, steps=(), path=""):
    """The steps to each field, its path as the checker writes it, and its value."""
    yield steps, path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields(item, (*steps, key), f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            kind = item["kind"] if path == "claims" else ""
            yield from fields(item, (*steps, index), f"{path}[{kind}]")


def is_listed(path, listed):
    spellings = path, re.sub(r"^claims\[[^]]*\]", "claims[]", path)
    return any(re.match(rf"{re.escape(entry)}($|[.[])", s) for entry in listed for s in spellings)


def with_value(report, steps, value):
    root = holder = {"report": report}
    for step in ("report", *steps)[:-1]:
        holder[step] = copy.copy(holder[step])
        holder = holder[step]
    holder[("report", *steps)[-1]] = value
    return root["report"]


def is_still_true(report, path, old, new):
    if (report["subject"], path) == ("map", "settings.snap_tolerance") and new is not ABSENT:
        return new > old  # no claim repeats it
    if new is ABSENT and path.startswith("settings."):
        return old == DEFAULT_SETTINGS.get(path.removeprefix("settings."))
    if new is ABSENT or new is None:
        return old == {} or re.fullmatch(OPTIONAL, path)
    if isinstance(old, float) and re.fullmatch(BOUNDS, path):
        return new > old
    return (new == "unknown" and path.endswith("].verdict")) or re.fullmatch(WITNESSES, path)


def differences(path, old, new):
    """The path, old value and new value of each field that a change touches."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [(path, old, new)]
    keys = old.keys() ^ new.keys()
    return [(f"{path}.{k}".lstrip("."), old.get(k, ABSENT), new.get(k, ABSENT)) for k in keys]


@pytest.mark.parametrize("name", REPORTS)
def test_each_change_is_caught_or_listed_or_still_true(name):
    report = json.loads(honest(name))
    before, missed = recheck(report), []
    assert not before.wrong
    for steps, path, old in fields(report):
        if is_listed(path, before.aside):
            continue
        for new in (new for new in changes(old) if new != old):
            after = recheck(with_value(report, steps, new), seconds=0.5)
            if after.wrong or set(after.skipped) - set(before.skipped):
                continue
            missed += [
                change
                for change in differences(path, old, new)
                if not (
                    is_listed(change[0], before.aside | after.aside)
                    or is_still_true(report, *change)
                )
            ]
    assert not missed, "\n".join(map(str, missed))


@pytest.mark.parametrize(
    "path",
    ["certified", "group.simple", "settings.exact", "claims.0.sure", "claims.0.evidence.bound"],
)
def test_an_unknown_field_is_never_passed_over(path):
    ledger = recheck(forged("s3", {path: None}))
    assert (ledger.status, len(ledger.skipped)) == (3, 1)
    assert path.split(".")[-1] in ledger.skipped[0]


def test_a_missing_setting_means_the_products_default():
    defaults = vars(PermutationSettings()) | {"constraint": "column", "names": []}
    assert {key: defaults[key] for key in DEFAULT_SETTINGS} == DEFAULT_SETTINGS


def test_a_key_does_not_pass_for_the_field_that_it_spells():
    assert recheck(forged("s3", {}) | {"group.order": "7"}).status == 3


def test_only_fields_that_bear_on_no_verdict_are_listed_in_a_confirmed_report():
    inert = (
        r"title|notes|repair|scope|conventions|versions|times|inputs.*|settings\.\w+|drift\.run\.curve"
        r"|claims\[\]\.(detail|statement|reason|rests_on|assumes)"
        r"|operators\[\]\.(margin|name)|specification\.left_out"
        r"|claims\[\w+\]\.evidence\.(leak|change|residual|slot|commands|error)"
    )
    listed = recheck(forged("s3", {})).aside
    assert [path for path in listed if not re.fullmatch(inert, path)] == []
    assert not listed & {f"settings.{key}" for key in ("kind", "depth", "snap_tolerance")}
