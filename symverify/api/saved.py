"""Opening a saved report, of any version and subject."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from symverify import subjects
from symverify.checker.migration import migrated
from symverify.errors import InputError, blaming, reading
from symverify.io.files import PathLike, as_text, read_bytes
from symverify.report import Report


def load_report(path: PathLike) -> Report:
    """Read a JSON report. This checks its form; `symverify check` checks its truth."""
    with blaming(path), reading("a symverify report"):
        document = migrated(json.loads(as_text(read_bytes(Path(path)))))
        document.pop("scope", None)  # it is rendered from the rest
        try:
            report = _class_of(document).model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the file"
            raise InputError(f"this is not a symverify report ({where}: {first['msg']}).") from None
        report.model_dump(include={"claims", "scope"})  # so that a damaged one fails here
    return report


def _class_of(document: dict[str, Any]) -> type[Report]:
    subject = document["subject"]
    folder = subjects.BY_SUBJECT.get(subject) or subjects.BY_KIND[document["settings"]["kind"]]
    subjects.part(folder, "statements")
    found: type[Report] = subjects.part(folder, "findings").REPORT
    return found
