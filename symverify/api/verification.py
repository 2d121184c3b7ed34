"""The main job: read, snap, prove, report."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from symverify.api.reports import build_report, recorded
from symverify.budget import Progress
from symverify.numerics.precision import float32_products
from symverify.operators.read import read_operators, require_used
from symverify.operators.stored import Stored
from symverify.render.report import Report
from symverify.settings import (
    ExactSettings,
    Executed,
    FunctionSettings,
    Kind,
    MixerSettings,
    PermutationSettings,
    RecurrentSettings,
    Specified,
    flag,
    one_of,
)
from symverify.solver.smt import Prover
from symverify.subjects.mixers import prove as stochastic
from symverify.subjects.permutations import prove as exact
from symverify.subjects.permutations.request import Findings
from symverify.subjects.permutations.specification import read_request
from symverify.subjects.sequences import prove as recurrent

_KINDS: dict[str, tuple[type[Executed], Callable[..., Findings]]] = {
    "permutation": (PermutationSettings, exact.prove),
    "signed": (ExactSettings, exact.prove),
    "function": (FunctionSettings, exact.prove),
    "stochastic": (MixerSettings, stochastic.prove),
    "doubly-stochastic": (MixerSettings, stochastic.prove),
    "recurrent": (RecurrentSettings, recurrent.prove),
}
_CONVENTIONS = {
    "matrices": "y = M @ x, after transposing any that were read with the row orientation",
    "images": "0-based; the content of slot j moves to slot images[j]",
    "words": "a*b does a, then b; a @ b is b*a; cycles are 1-based",
}


def settings_for(options: Mapping[str, Any], spelt: Callable[[str], str] = flag) -> Executed:
    """The settings of the kind that `options` name."""
    kind = options.get("kind")
    kind = "permutation" if kind is None else one_of(Kind).checked(spelt("kind"), kind)
    return _KINDS[kind][0].of(options, f"{spelt('kind')} {kind}", spelt)


def verify(
    operators: Any,
    presentation: Any = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Prove what `operators` do, and that they generate `presentation` if one is given.

    `operators` is a path or a list of paths, a Torch module, a tensor or array, or a mapping from
    names to matrices, image lists or cycles. `presentation` is a library name, a file, text or a
    multiplication table. `options` are those of the command line; one that would have no effect
    is an error.

    >>> verify({"AB": "(1,2)", "BC": "(2,3)"}, "S3").verdict
    'proved'
    """
    started, settings = time.perf_counter(), settings_for(options)
    meter = settings.meter(progress)
    stored = read_operators(operators, settings)
    request = read_request(stored, presentation, settings, meter)
    require_used(settings, [stored], _written_out(settings))
    bound = set(request.binding.values() or stored.names)
    left_out = [name for name in stored.names if name not in bound]
    stored = stored.only(list(bound))
    settings, precision = _in_torchs_precision(settings, stored.dtype)
    prover = Prover(meter)
    found = _KINDS[settings.kind][1](stored, request, settings, prover)
    return build_report(
        prover,
        started,
        title=stored.title,
        slots=stored.slots,
        specification=request.record(left_out),
        inputs=list(stored.sources),
        stored=Stored.of(stored.values, stored.dtype),
        conventions=_CONVENTIONS,
        settings=recorded(settings, [stored]) | precision,
        **found,
    )


def _in_torchs_precision(settings: Executed, dtype: str) -> tuple[Executed, dict[str, str]]:
    """Unless a format is named, float32 runs as this process has told Torch to run it."""
    products = float32_products()
    if products == "float32" or (settings.dtype or dtype) not in ("float32", "exact"):
        return settings, {}
    chosen: Any = settings.dtype or products
    return replace(settings, dtype=chosen), {"matmul_precision": products}


def _written_out(settings: Executed) -> list[Any]:
    """Whatever else may hold an image list, which the orientation applies to."""
    if not isinstance(settings, Specified):
        return []
    return [*settings.define, *settings.claims, *settings.intended.values()]
