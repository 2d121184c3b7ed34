"""The claim about noisy commands."""

from .ledger import beyond_reach
from .rules import Rule
from .subject import EXACT_KINDS

NOISE_RULES = {
    "Robust": Rule(
        "robustness",
        "stored",
        "commands within {noise!r} of a one-hot select the same operators".format_map,
        beyond_reach,
        EXACT_KINDS,
        evidence="radii.* operator vector images matrix",
    )
}
