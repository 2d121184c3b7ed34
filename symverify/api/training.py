"""Training a model on a library entry's action or on a user's examples."""

from symverify.algebra.presentations import library
from symverify.budget import Progress
from symverify.errors import InputError
from symverify.io.files import PathLike
from symverify.learned.example_files import read_examples
from symverify.learned.examples import Examples, sample_examples
from symverify.learned.training import Training, fit
from symverify.settings import COUNT, Constraint, number, one_of
from symverify.signatures import job
from symverify.spelling import option

_SEED = number("a whole number from 0 to 2^63 - 1", 0, 2**63 - 1, whole=True)


@job
def train(
    name: str | None = None,
    *,
    data: Examples | PathLike | None = None,
    seed: int = 0,
    device: str = "cpu",
    constraint: Constraint = "column",
    max_steps: int = 2_000,
    progress: Progress | None = None,
) -> Training:
    """Learn the standard action of the library entry `name`, or else what `data` shows.

    >>> train("S3").converged
    True
    """
    seed = _SEED.checked("seed", seed)
    max_steps = COUNT.checked("max_steps", max_steps)
    one_of(Constraint).checked("constraint", constraint)
    if name is not None and data is None and (action := library.lookup(name).standard):
        examples = sample_examples(action, seed)
    elif name is None and data is not None:
        examples = data if isinstance(data, Examples) else read_examples(data)
    else:
        raise InputError(f"give either a library entry, such as S4, or {option('data')}.")
    return fit(
        examples,
        seed=seed,
        device=device,
        constraint=constraint,
        max_steps=max_steps,
        progress=progress,
    )
