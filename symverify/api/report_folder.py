"""Keeping an audit's folder of reports true: none outlives the checkpoint that it was about."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from symverify.api.policy import Policy
from symverify.errors import InputError, blaming, reading
from symverify.io.files import PathLike, as_text, read_bytes, write_atomically
from symverify.io.shards import files_of, is_checkpoint
from symverify.render.formats import FORMATS


def earlier_reports(policy: Policy) -> dict[Path, Path]:
    """The reports that earlier audits under this policy wrote, each with its checkpoint."""
    record = _record(policy)
    if not record.exists():
        return {}
    with blaming(record), reading("a list of reports. Delete it"):
        listed = json.loads(as_text(read_bytes(record)))
        found = {policy.reports / name: policy.path.parent / of for name, of in listed.items()}
    # The list names only what it could have written, whoever has edited it.
    return {
        report: checkpoint
        for report, checkpoint in found.items()
        if any(report == policy.report_path(checkpoint, name[1:]) for name in FORMATS)
    }


def clear(
    policy: Policy,
    checkpoints: Sequence[Path],
    earlier: dict[Path, Path],
    reserved: Iterable[PathLike],
) -> None:
    """Remove the reports of `checkpoints`, and of those that are gone, before any is written.

    Refuses first if a report, or one of the files `reserved` for the caller, is an input.
    """
    planned = [(policy.report_path(c, name), c) for c in checkpoints for name in policy.formats]
    parts = (file for checkpoint in checkpoints for file in files_of(checkpoint))
    inputs = {path.resolve() for path in (*policy.own_files, *parts)}
    outputs = Counter(Path(path).resolve() for path in (*(p for p, _ in planned), *reserved))
    for path, times in outputs.items():
        if path in inputs:
            raise InputError(f"writing {_near(path)} would overwrite an input. Move or rename it.")
        if times > 1:
            raise InputError(f"two outputs would be written to {_near(path)}. Rename one.")

    audited = {path.resolve() for path in checkpoints}
    kept = {
        report: checkpoint
        for report, checkpoint in earlier.items()
        if report.resolve() in inputs
        or (is_checkpoint(checkpoint) and checkpoint.resolve() not in audited)
    }
    for report in (earlier.keys() - kept.keys()) | dict(planned).keys():
        try:
            report.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{report}: cannot replace it: {error.strerror}.") from None
    names = {
        os.path.relpath(report, policy.reports): os.path.relpath(checkpoint, policy.path.parent)
        for report, checkpoint in (kept | dict(planned)).items()
    }
    if names or earlier:
        write_atomically(_record(policy), json.dumps(names, indent=0) + "\n")


def _record(policy: Policy) -> Path:
    return policy.reports / f".{policy.path.name}.written"


def _near(path: Path) -> str:
    return os.path.relpath(path)
