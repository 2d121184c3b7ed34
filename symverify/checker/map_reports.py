"""Reports on linear maps: the matrix and the two actions, and the files that they came from."""

import hashlib
import math
import struct
from collections.abc import Sequence
from pathlib import Path

from .equivariance import LinearMap, commutes
from .executed_claims import check_stored_format
from .fields import Fields, account_for_fields, below
from .file_contents import content_of, selected
from .ledger import Json, Ledger, Skipped, how_many, need, stored_part
from .rules import Rule, check_claims
from .scope import listed
from .sources import check_sources, reading
from .stored_claims import snaps_hold
from .subject import Subject, decode, entries_of
from .tensors import nested_tensor

MAP_RULES = {
    "MapCommutes": Rule(
        "equivariance",
        "stored",
        "for every word g, W @ source(g) and target(g) @ W differ by at most {tolerance!r} in "
        "each entry".format_map,
        commutes,
        evidence="error word row column",
    )
}
_SIDES = ("source", "target")
_MATRIX_CODES = {"float32": "f", "float64": "d"}
_OF_EVERY_ACTION = "kind orientation snap_tolerance"
_IF_READ_WITH = "controller model constraint logits axis names"
_MAP_FIELDS = Fields(
    {
        "weights",
        *_SIDES,
        *below("weights", "dtype shape sha256 base64 inputs"),
        *below("settings", f"{_OF_EVERY_ACTION} {_IF_READ_WITH} tolerance key binding.*"),
    }.union(
        *(below(side, "slots stored operators potentials.* inputs read_with") for side in _SIDES),
        *(below(f"{side}.stored", "dtype shape sha256 base64") for side in _SIDES),
        *(below(f"{side}.operators[]", "name images leak") for side in _SIDES),
    ),
    {f"{side}.operators[].margin" for side in _SIDES},
)


def check_map(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    weights, settings = stored_part(report, "weights"), report["settings"]
    account_for_fields(report, _MAP_FIELDS, MAP_RULES, ledger)
    need(settings["kind"] in ("permutation", "signed"), "the setting kind is malformed")
    sides = _SIDES if report["target"] is not None else _SIDES[:1]
    actions = {side: _snapped_action(report, side, ledger) for side in sides}
    source, target = actions["source"], actions.get("target", actions["source"])
    need(weights["shape"] == [target.slots, source.slots], "the shapes disagree")
    need(weights["dtype"] in _MATRIX_CODES, "the matrix is malformed")
    binding = settings["binding"]
    need(binding == _paired(list(source.images), list(target.images)), "the binding differs")

    entries = None if weights["base64"] is None else entries_of(weights)
    compared: dict[str, str] = {}
    with ledger.part("the files"):
        entries = _compare_files(report, actions, files, compared) or entries
    for part in ("weights", *sides):
        if part not in compared:
            ledger.aside |= {"inputs", *below(part, "inputs read_with operators[].name")}
    ledger.aside -= below("weights", "read_with operators[].name")
    used = {"kind", "tolerance", "binding"}.union(*(a.settings.used for a in actions.values()))
    if "weights" in compared:
        used |= {"key", "orientation"}
    ledger.aside.update(f"settings.{key}" for key in settings.keys() - used)

    images = {name: target.images[own] for name, own in binding.items()}
    subject = LinearMap(entries, source.images, images, source.kind == "signed", ledger.tick)
    asked = [{"type": "MapCommutes", "tolerance": settings["tolerance"]}]
    check_claims(subject, report["claims"], asked, MAP_RULES, ledger)
    if ledger.status == 0:
        ledger.scope = _map_scope(report, actions, compared)


def _snapped_action(report: Json, side: str, ledger: Ledger) -> Subject:
    """One action, as a report on its operators alone would give it."""
    record = report[side]
    keys = {*_OF_EVERY_ACTION.split(), *set(record["read_with"]) & set(_IF_READ_WITH.split())}
    keys.add("matmul_precision")
    alone = {key: record[key] for key in ("slots", "stored", "operators")} | {
        "settings": {key: value for key, value in report["settings"].items() if key in keys},
        "inputs": [report["inputs"][place] for place in record["inputs"]],
        "specification": {"left_out": []},
    }
    action = decode(alone, ledger)
    check_stored_format(action)
    need(snaps_hold(action, record["potentials"]), f"the {side} does not snap to its images")
    return action


def _paired(sources: list[str], targets: list[str]) -> dict[str, str]:
    """By name, else by name in any case, else by position."""
    need(len(sources) == len(targets), "the actions differ in their number of operators")
    for spelt in (str, str.lower):
        by_name = {spelt(name): name for name in targets}
        if sorted(by_name) == sorted(map(spelt, sources)):
            return {name: by_name[spelt(name)] for name in sources}
    return dict(zip(sources, targets))


def _compare_files(
    report: Json, actions: dict[str, Subject], files: Sequence[Path], compared: dict[str, str]
) -> list[float] | None:
    """Compare each part whose files are given, and say so in `compared`. Returns W if it was read.

    Where the report has only W's digest, any file that holds the same matrix will do.
    """
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    weights, idle = report["weights"], set(digests.values())

    def files_of(record: Json) -> list[Path]:
        found = []
        for wanted in (report["inputs"][place] for place in record["inputs"]):
            alike = [path for path in files if digests[path] == wanted["sha256"]]
            found += sorted(alike, key=lambda path: path.name != wanted["name"])[:1]
        idle.difference_update(digests[path] for path in found)
        if 0 < len(found) < len(record["inputs"]):
            raise Skipped(f"give the other files that were read with {found[0].name}")
        return found

    own = {side: files_of(report[side]) for side in actions}
    of_matrix = files_of(weights)
    if not of_matrix and weights["base64"] is None and len(idle) == 1:
        of_matrix = [path for path in files if digests[path] in idle][:1]
    else:
        need(not idle, "it is about other files")
    entries = _matrix_in(of_matrix, weights, report["settings"]) if of_matrix else None
    if of_matrix:
        compared["weights"] = f"it is the matrix in {of_matrix[0].name}"
    for side, action in actions.items():
        if own[side]:
            compared[side] = check_sources(action, own[side], action.ledger)
    return entries


def _matrix_in(files: list[Path], weights: Json, settings: Json) -> list[float]:
    path, *others = files
    with reading(path):
        if others:
            raise Skipped("the matrix was read from several files")
        content = content_of(path.suffix.lower(), path.read_bytes())
        if isinstance(content, dict):
            content = selected(content, settings["key"]) if settings.get("key") else content
        if isinstance(content, dict):
            (content,) = content.values()
        tensor = nested_tensor(content)
        if settings["orientation"] == "row":
            tensor = tensor.with_axes(range(len(tensor.shape))[::-1])
        entries = list(tensor.values())
    shape, dtype = list(tensor.shape), weights["dtype"]
    layout = struct.Struct(f"<{len(entries)}{_MATRIX_CODES[dtype]}")
    data = layout.pack(*entries)
    digest = hashlib.sha256(f"{dtype} {shape} ".encode() + data).hexdigest()
    is_same = (shape, digest) == (weights["shape"], weights["sha256"])
    need(is_same and list(layout.unpack(data)) == entries, f"{path.name} holds another matrix")
    need(all(map(math.isfinite, entries)), "an entry is not finite")
    return entries


def _map_scope(report: Json, actions: dict[str, Subject], compared: dict[str, str]) -> list[str]:
    weights, settings = report["weights"], report["settings"]
    otherwise = "no file was compared with it; give --operators"
    how = [f"{key} {settings[key]!r}" for key in ("key", "orientation") if settings.get(key)]
    source = (
        f"{compared['weights']}, read with {listed(how)}" if "weights" in compared else otherwise
    )
    rows, columns = weights["shape"]
    lines = [f"W: {rows:,} by {columns:,}, SHA-256 {weights['sha256']}; {source}"]
    lines += [
        f"{side}: the snaps of {listed(action.images)} on {how_many(action.slots, 'slot')}, as {action.kind}, "
        f"within {action.settings['snap_tolerance']!r}; {compared.get(side, otherwise)}"
        for side, action in actions.items()
    ]
    if "target" not in actions:
        return [*lines, "target: the source"]
    pairs = (f"{name} with {own}" for name, own in settings["binding"].items())
    return [*lines, f"binding: {listed(pairs)}"]
