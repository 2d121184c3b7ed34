"""Audit policies."""

import glob
import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from symverify import subjects
from symverify.api.verification import settings_for
from symverify.errors import InputError, blaming, did_you_mean, reading
from symverify.io.files import PathLike, as_text, read_bytes
from symverify.io.shards import is_checkpoint
from symverify.models.references import python_file, resolve_reference
from symverify.render.formats import FORMATS, renderer_for
from symverify.settings import TEXT, TEXTS, one_of
from symverify.spelling import speaking
from symverify.subjects.modules.settings import ConserveSettings
from symverify.subjects.symmetries.settings import NamedSymmetrySettings

Job = Literal["verify", "conserve", "equivariance"]
_ON_A_MODEL: dict[str, Any] = {"conserve": ConserveSettings, "equivariance": NamedSymmetrySettings}

_OWN_KEYS = {
    "checkpoints": TEXTS,
    "presentation": TEXT,
    "approved": TEXT,
    "reports": TEXT,
    "formats": TEXTS,
    "job": one_of(Job),
}


@dataclass(frozen=True)
class Policy:
    """Which files to audit, what to prove about each, and where the reports go."""

    path: Path
    job: Job
    patterns: tuple[str, ...]
    presentation: str | Path | None
    options: dict[str, Any]
    approved: Path | None
    reports: Path
    formats: tuple[str, ...]

    @property
    def own_files(self) -> list[Path]:
        """The files that the audit reads, other than checkpoints."""
        model = self.options.get("model")
        named = (
            self.path,
            self.approved,
            self.presentation,
            model and python_file(model),
            self.options.get("group"),
            self.options.get("machine"),
            isinstance(elements := self.options.get("elements"), str) and Path(elements),
        )
        return [path for path in named if isinstance(path, Path)]

    def report_path(self, checkpoint: Path, extension: str) -> Path:
        """Folders are kept, so that checkpoints of one name do not share a report."""
        parts = Path(os.path.relpath(checkpoint, self.path.parent)).parts
        parts = tuple("__" if part == ".." else part for part in parts)
        return self.reports / f"{Path(*parts)}.{extension}"

    def matches(self, pattern: str) -> Iterator[Path]:
        """The files and folders that `pattern` names, other than the policy's own."""
        skipped, folder = {file.resolve() for file in self.own_files}, self.path.parent
        for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207
            path = folder / name
            if not (path.resolve() in skipped or self._is_report(path)):
                yield path

    def _is_report(self, path: Path) -> bool:
        """Whether `path` is where an earlier audit put the report of another file."""
        inside = Path(os.path.relpath(path, self.reports))
        stems = (inside.as_posix().removesuffix(extension) for extension in FORMATS)
        return ".." not in inside.parts and any(
            stem != inside.as_posix() and is_checkpoint(self.path.parent / stem) for stem in stems
        )


def read_policy(path: PathLike) -> Policy:
    """Read a TOML policy. Paths in it are relative to its folder."""
    folder = Path(path).parent
    with blaming(path), speaking("policy"):
        with reading("valid TOML"):
            given = _checked(tomllib.loads(as_text(read_bytes(Path(path)))))
        options = {key: value for key, value in given.items() if key not in _OWN_KEYS}
        job = given.get("job", _implied_job(given))
        if job == "verify":
            settings_for(options)
        elif unused := given.keys() & {"presentation", "approved"}:
            raise InputError(f"{min(unused)} would have no effect on {job}. Leave it out.")
        elif _ON_A_MODEL[job].of(options, job).model is None:
            raise InputError(f'{job} needs the model, as in model = "net.py:Cell".')
        if "model" in options:
            options["model"] = resolve_reference(options["model"], folder)
        if isinstance(group := options.get("group"), str):
            options["group"] = _file_or_text(group, folder)
        if isinstance(machine := options.get("machine"), str):
            options["machine"] = folder / machine
        if isinstance(elements := options.get("elements"), str):
            options["elements"] = str(folder / elements)
        if not given.get("checkpoints"):
            raise InputError(
                'it names no checkpoints. Add a line such as checkpoints = ["runs/*.pt"].'
            )
        formats = tuple(dict.fromkeys(name.lstrip(".") for name in given.get("formats", ["json"])))
        for name in formats:
            renderer_for(f"formats: .{name}")
    return Policy(
        Path(path),
        job,
        given["checkpoints"],
        _file_or_text(given["presentation"], folder) if "presentation" in given else None,
        options,
        folder / given["approved"] if "approved" in given else None,
        folder / given.get("reports", "symverify-reports"),
        formats,
    )


def _file_or_text(text: str, folder: Path) -> str | Path:
    """A file is the one in the policy's `folder`, never its namesake in the working directory."""
    is_file = os.path.isfile(folder / text) or os.path.isfile(text)  # noqa: PTH113
    return folder / text if is_file else text


def _implied_job(given: dict[str, Any]) -> Job:
    return "conserve" if "balance" in given else "equivariance" if "acts" in given else "verify"


def _setting_names() -> list[str]:
    kinds = (subjects.part(folder, "settings").BY_KIND for folder in subjects.BY_KIND.values())
    classes = [*_ON_A_MODEL.values(), *(own for by_kind in kinds for own in by_kind.values())]
    return [name for own in classes for name in own.names_of_fields()]


def _checked(document: dict[str, Any]) -> dict[str, Any]:
    known, given = [*_OWN_KEYS, *_setting_names()], {}
    for written, value in document.items():
        key = {"as": "kind"}.get(written, written.replace("-", "_"))
        if key not in known or key in given:
            raise InputError(f"unknown or repeated key {written!r}.{did_you_mean(key, known)}")
        given[key] = _OWN_KEYS[key].checked(written, value) if key in _OWN_KEYS else value
    return given
