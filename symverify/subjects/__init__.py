"""What a report can be about. This is the one place, outside its own folder, that names a subject.

Each folder has `statements`, `findings` with its `REPORT` class, and `prove`. One that `verify`
reaches also has `settings`, whose `BY_KIND` gives each kind's class, and `prove.verify`.
"""

from importlib import import_module
from typing import Any, Literal

Kind = Literal[
    "permutation", "signed", "function", "stochastic", "doubly-stochastic", "recurrent", "matrix"
]
DEFAULT_KIND: Kind = "permutation"

# The folder for each kind that `verify` takes, and for each other value of a report's `subject`.
BY_KIND: dict[str, str] = {
    "permutation": "permutations",
    "signed": "permutations",
    "function": "permutations",
    "stochastic": "mixers",
    "doubly-stochastic": "mixers",
    "recurrent": "sequences",
    "matrix": "matrices",
}
BY_SUBJECT = {
    "module": "modules",
    "symmetry": "symmetries",
    "map": "maps",
    "embeddings": "embeddings",
    "intervals": "intervals",
}
# The kinds with a reader of their own, and the items that their files hold.
ITEMS_BY_KIND = {"recurrent": ("transitions", "start", "readout")}
FOLDERS = tuple(dict.fromkeys([*BY_KIND.values(), *BY_SUBJECT.values()]))


def part(folder: str, name: str) -> Any:
    """A subject's module. It is imported only now, since some subjects need Torch."""
    return import_module(f"{__name__}.{folder}.{name}")
