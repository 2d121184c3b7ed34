"""Operators in JSON, with the keys beside them that bear on their meaning."""

import re
from typing import Any

from symverify.algebra.notation.parser import parse_operator
from symverify.algebra.notation.written import Written
from symverify.errors import InputError, blaming, count, listing
from symverify.io.conventions import DEGREES, require_no_conventions
from symverify.io.files import as_json
from symverify.io.labels import default_names
from symverify.io.numbering import action_of

_NAMES = ("generator_names", "names")
_REMARKS = re.compile(r"central_state|name|title|description|comments?|notes?|source|version|url")


def read_json(text: str) -> Any:
    document = as_json(text)
    if not isinstance(document, dict):
        return document
    require_no_conventions(document)
    degrees = {key: document[key] for key in DEGREES if isinstance(document.get(key), int)}
    if _lists_generators(document):
        operators = _generators(document, degrees)
    elif degrees and "table" not in document:
        operators = {key: value for key, value in document.items() if key not in degrees}
    else:
        return document
    if len(set(degrees.values())) > 1:
        raise InputError(f"the keys {listing(degrees)} state different degrees.")
    return _of_degree(operators, *degrees.popitem()) if degrees else operators


def _lists_generators(document: dict[str, Any]) -> bool:
    generators = document.get("generators")
    described = any(key in (*_NAMES, *DEGREES) or _REMARKS.fullmatch(key) for key in document)
    return isinstance(generators, dict) or (isinstance(generators, list) and described)


def _generators(document: dict[str, Any], degrees: dict[str, int]) -> Any:
    """The `generators` of a document such as CayleyPy's, under their names."""
    known = {"generators", *_NAMES, *degrees}
    if unread := [key for key in document if key not in known and not _REMARKS.fullmatch(key)]:
        raise InputError(f"beside `generators` it holds {listing(unread)}, which is not read.")
    generators = document["generators"]
    for key in _NAMES:
        if (given := document.get(key)) is None:
            continue
        names = list(map(str, given)) if isinstance(given, list) else []
        fits = len(set(names)) == len(names) == len(generators)
        if not fits or (isinstance(generators, dict) and set(names) != set(generators)):
            raise InputError(
                f"{key} must give each of the {count(len(generators), 'generator')} its own name."
            )
        values = map(generators.get, names) if isinstance(generators, dict) else generators
        generators = dict(zip(names, values))
    return generators


def _of_degree(operators: Any, key: str, degree: int) -> Any:
    """Cycles take the stated degree, and lists must have it."""
    is_named = isinstance(operators, dict)
    items = operators if is_named else dict(zip(default_names(len(operators)), operators))
    written = {}
    for name, item in items.items():
        with blaming(name):
            value = parse_operator(item) if isinstance(item, str) else item
        if isinstance(value, Written):
            written[name] = value
        elif isinstance(value, list) and value:
            slots = len(value[0] if isinstance(value[0], list) else value)
            if slots != degree:
                raise InputError(f"{key} is {degree}, but {name} has {count(slots, 'slot')}.")
        elif isinstance(value, dict):
            raise InputError(f"{key} is stated outside {name}. Call that `generators`.")
    if not written:
        return operators
    if len(written) < len(items):
        raise InputError(f"with {key} stated, write all the operators as cycles or none.")
    return action_of(written, degree)
