"""The main job: read, snap, prove, report."""

import time
from dataclasses import replace
from typing import Any

from symverify.budget import Progress
from symverify.jobs.reports import build_report
from symverify.jobs.specification import read_request
from symverify.kinds import exact, recurrent, stochastic
from symverify.operators.read import read_operators
from symverify.options import Options
from symverify.proofs.smt import Prover
from symverify.reporting.report import Report
from symverify.reporting.stored import Stored

_KINDS = {
    "permutation": exact.prove,
    "signed": exact.prove,
    "function": exact.prove,
    "stochastic": stochastic.prove,
    "doubly-stochastic": stochastic.prove,
    "recurrent": recurrent.prove,
}
_CONVENTIONS = {
    "matrices": "y = M @ x, after transposing any that were read with the row orientation",
    "images": "0-based; the content of slot j moves to slot images[j]",
    "words": "a*b does a, then b; a @ b is b*a; cycles are 1-based",
}
_IN_SPECIFICATION = ("names", "bind", "define", "claims", "intended")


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
    multiplication table. `options` are the fields of `Options`.

    >>> verify({"AB": "(1,2)", "BC": "(2,3)"}, "S3").verdict
    'proved'
    """
    started, settings = time.perf_counter(), Options.of(options)
    stored = read_operators(operators, settings)
    request = read_request(stored, presentation, settings)
    if settings.command_noise is not None and stored.module is not None:
        from symverify.tracing.plain_stack import plain_stack

        commands = tuple(range(len(stored.names)))
        transposed = settings.orientation == "row"
        stored = replace(stored, network=plain_stack(stored.module, commands, transposed))
    stored = stored.only(list(request.binding.values()) or stored.names)
    prover = Prover(settings.meter(progress))
    found = _KINDS[settings.kind](stored, request, settings, prover)
    return build_report(
        prover,
        started,
        title=stored.title,
        slots=stored.slots,
        specification=request.record(),
        inputs=list(stored.sources),
        stored=Stored.of(stored.values, stored.dtype),
        conventions=_CONVENTIONS,
        settings={k: v for k, v in vars(settings).items() if k not in _IN_SPECIFICATION},
        **found,
    )
