"""Saved reports: opening one of any version and subject, and their schema."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from symverify import subjects
from symverify.checker.migration import migrated
from symverify.claims.documents import statement_types
from symverify.errors import InputError, blaming, reading
from symverify.io.files import PathLike, as_json, as_text, read_bytes
from symverify.report import Report


def load_report(path: PathLike) -> Report:
    """Read a JSON report. This checks its form; `symverify check` checks its truth."""
    with blaming(path), reading("a symverify report"):
        document = migrated(as_json(as_text(read_bytes(Path(path)))))
        document.pop("scope", None)  # it is rendered from the rest
        try:
            report = _class_of(document).model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the file"
            raise InputError(f"this is not a symverify report ({where}: {first['msg']}).") from None
        report.model_dump(include={"claims", "scope"})  # so that a damaged one fails here
    return report


def report_schema() -> dict[str, Any]:
    """The JSON Schema of a report, with a definition for each type of theorem and of evidence."""
    classes = [_report_class(folder) for folder in subjects.FOLDERS]
    theorems = sorted(statement_types(), key=lambda kind: kind.__name__)
    certificates = dict.fromkeys(kind for theorem in theorems for kind in theorem.certificates)
    listed: list[Any] = [*classes, *theorems, *certificates]
    references, schema = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in listed]
    )
    for kind in classes:  # it is rendered from the rest
        schema["$defs"][kind.__name__]["properties"]["scope"] = {"items": {"type": "string"}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "anyOf": [references[kind, "validation"] for kind in classes],
        **schema,
    }


def _class_of(document: dict[str, Any]) -> type[Report]:
    subject = document["subject"]
    folder = subjects.BY_SUBJECT.get(subject) or subjects.BY_KIND[document["settings"]["kind"]]
    return _report_class(folder)


def _report_class(folder: str) -> type[Report]:
    subjects.part(folder, "statements")
    found: type[Report] = subjects.part(folder, "findings").REPORT
    return found
