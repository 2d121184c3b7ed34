"""Reports as unsigned in-toto statements, alone or in a bundle."""

import base64
import json

from symverify.errors import InputError
from symverify.render.page import Page


def render(page: Page) -> str:
    """The input files are the subjects, or the matrices if there were no files."""
    digests = page.inputs or ([("operators", page.stored[1])] if page.stored else [])
    if not digests:
        raise InputError(
            "an in-toto statement needs a subject, and this report has no input to name."
        )
    document = page.document()
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in digests],
        "predicateType": f"urn:symverify:report:v{document['schema_version']}",
        "predicate": document,
    }
    return json.dumps(statement) + "\n"


def render_bundle(page: Page) -> str:
    """Each line of a bundle is a DSSE envelope. This one has no signature yet."""
    envelope = {
        "payloadType": "application/vnd.in-toto+json",
        "payload": base64.b64encode(render(page).rstrip("\n").encode()).decode(),
        "signatures": [],
    }
    return json.dumps(envelope) + "\n"
