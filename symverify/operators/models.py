"""Building the model that a user names, and giving it its weights."""

import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from symverify.arrays import as_array
from symverify.errors import InputError, did_you_mean
from symverify.learned.model import as_tensor
from symverify.users_code import users_code


def load_class(reference: str, weights: Mapping[str, Any] | None) -> nn.Module:
    """Run the Python file in `FILE.py:NAME`, build `NAME` and give it `weights`."""
    file, _, name = reference.rpartition(":")
    spec = importlib.util.spec_from_file_location(f"symverify_model_{Path(file).stem}", file)
    if not (spec and spec.loader and Path(file).is_file()):
        raise InputError(f"--model takes FILE.py:NAME, and {file or reference} is no Python file.")
    source = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder := str(Path(file).resolve().parent))
    try:
        with users_code(f"running {file}"):
            spec.loader.exec_module(source)
        if not hasattr(source, name):
            raise InputError(f"{file} does not define {name}.{did_you_mean(name, vars(source))}")
        with users_code(f"calling {name}() with no arguments"):
            named = getattr(source, name)
            module = named if isinstance(named, nn.Module) else named()
    finally:
        sys.path.remove(folder)
    if not isinstance(module, nn.Module):
        raise InputError(f"{reference} gives a {type(module).__name__}, not a Torch module.")
    if weights is not None:
        with users_code(f"loading the weights into {name}"):
            tensors = {key: as_tensor(as_array(value)) for key, value in weights.items()}
            module.load_state_dict(tensors, assign=True)
    return module
