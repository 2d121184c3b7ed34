"""Reports as unsigned in-toto statements, alone or in a bundle."""

import base64
import json

from symverify.errors import InputError
from symverify.render.report import Report


def render(report: Report) -> str:
    """The input files are the subjects, or the matrices if there were no files."""
    digests = [(source.name, source.sha256) for source in report.inputs]
    digests = digests or ([("operators", report.stored.sha256)] if report.stored else [])
    if not digests:
        raise InputError(
            "an in-toto statement needs a subject, and this report has no input to name."
        )
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in digests],
        "predicateType": f"urn:symverify:report:v{report.schema_version}",
        "predicate": report.model_dump(),
    }
    return json.dumps(statement) + "\n"


def render_bundle(report: Report) -> str:
    """Each line of a bundle is a DSSE envelope. This one has no signature yet."""
    envelope = {
        "payloadType": "application/vnd.in-toto+json",
        "payload": base64.b64encode(render(report).rstrip("\n").encode()).decode(),
        "signatures": [],
    }
    return json.dumps(envelope) + "\n"
