"""JSON that reads and compares well: one line for each key, and for each record in a list."""

import json
from collections.abc import Mapping
from typing import Any


def json_text(document: Mapping[str, Any]) -> str:
    def compact(value: Any) -> str:
        return json.dumps(value, allow_nan=False)

    def entry(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {compact(item)}" for item in value) + "\n  ]"
        return compact(value)

    lines = (f"  {compact(key)}: {entry(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
