"""Audit policies."""

import glob
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symverify.algebra.presentation import Presentation
from symverify.errors import InputError, blaming, did_you_mean, reading
from symverify.files import PathLike, as_text, read_bytes
from symverify.jobs.specification import read_presentation
from symverify.jobs.verification import settings_for
from symverify.operators.table_files import EXTENSIONS
from symverify.reporting.formats import renderer_for
from symverify.reporting.report import Report, load_report
from symverify.settings import NAMES, TEXT, TEXTS

_OWN_KEYS = {
    "checkpoints": TEXTS,
    "presentation": TEXT,
    "approved": TEXT,
    "reports": TEXT,
    "formats": TEXTS,
}


@dataclass(frozen=True)
class Policy:
    """Which files to audit, what to prove about each, and where the reports go."""

    folder: Path
    checkpoints: tuple[Path, ...]
    presentation: Presentation | Path | None  # a table is read beside each checkpoint's names
    options: dict[str, Any]
    approved: Report | None
    reports: Path
    formats: tuple[str, ...]

    def report_path(self, checkpoint: Path, extension: str) -> Path:
        """Folders are kept, so that checkpoints of one name do not share a report."""
        parts = Path(os.path.relpath(checkpoint, self.folder)).parts
        return self.reports / f"{Path(*(part.replace('..', '__') for part in parts))}.{extension}"


def read_policy(path: PathLike) -> Policy:
    """Read a TOML policy. Paths in it are relative to its folder."""
    folder = Path(path).parent
    with blaming(path):
        with reading("valid TOML"):
            given = _checked(tomllib.loads(as_text(read_bytes(Path(path)))))
        options = {key: value for key, value in given.items() if key not in _OWN_KEYS}
        settings_for(options, str)
        if "model" in options:
            options["model"] = str(folder / options["model"])
        text: Any = given.get("presentation")
        approved = given.get("approved")
        is_file = text and os.path.isfile(folder / text)  # noqa: PTH113
        reports = folder / given.get("reports", "symverify-reports")
        formats = tuple(name.lstrip(".") for name in given.get("formats", ["json"]))
        for name in formats:
            renderer_for(f"formats: .{name}")
        own = [Path(path), *(folder / name for name in (approved, is_file and text) if name)]
        checkpoints = _matches(given.get("checkpoints"), folder, own, reports)
        presentation = folder / text if is_file else text
        if presentation is not None and not (is_file and presentation.suffix.lower() in EXTENSIONS):
            presentation = read_presentation(presentation)
        policy = Policy(
            folder,
            checkpoints,
            presentation,
            options,
            None if approved is None else load_report(folder / approved),
            reports,
            formats,
        )
        outputs = {policy.report_path(c, name).resolve() for c in checkpoints for name in formats}
        if outputs & {file.resolve() for file in (*own, *checkpoints)}:
            raise InputError(f"the reports would overwrite an input. Move it out of {reports}.")
    return policy


def _checked(document: dict[str, Any]) -> dict[str, Any]:
    known, given = [*_OWN_KEYS, *NAMES], {}
    for written, value in document.items():
        key = {"as": "kind"}.get(written, written.replace("-", "_"))
        if key not in known or key in given:
            raise InputError(f"unknown or repeated key {written!r}.{did_you_mean(key, known)}")
        given[key] = _OWN_KEYS[key].checked(written, value) if key in _OWN_KEYS else value
    return given


def _matches(
    patterns: tuple[str, ...] | None, folder: Path, own: list[Path], reports: Path
) -> tuple[Path, ...]:
    if not patterns:
        raise InputError('it names no checkpoints. Add a line such as checkpoints = ["runs/*.pt"].')
    found: dict[Path, Path] = {}
    skipped = {file.resolve() for file in own}
    for pattern in patterns:
        names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / name for name in sorted(names)]
        kept = {
            path.resolve(): path
            for path in paths
            if not (path.is_dir() or path.resolve() in skipped or _is_report(path, reports, folder))
        }
        if not kept:
            raise InputError(f"no checkpoint matches {pattern!r}.")
        found |= kept
    return tuple(found.values())


def _is_report(path: Path, reports: Path, folder: Path) -> bool:
    """Whether `path` is where an earlier audit put the report of another file."""
    inside = Path(os.path.relpath(path, reports))
    return (
        ".." not in inside.parts
        and bool(inside.suffix)
        and (folder / inside.with_suffix("")).is_file()
    )
