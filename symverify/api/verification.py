"""The main job: read, snap, prove, report."""

from collections.abc import Callable, Mapping
from typing import Any

from symverify import subjects
from symverify.budget import Progress
from symverify.settings import Executed, flag, one_of


def settings_for(options: Mapping[str, Any], spelt: Callable[[str], str] = flag) -> Executed:
    """The settings of the kind that `options` name."""
    kind = options.get("kind")
    kind = (
        subjects.DEFAULT_KIND
        if kind is None
        else one_of(subjects.Kind).checked(spelt("kind"), kind)
    )
    own: type[Executed] = subjects.part(subjects.BY_KIND[kind], "settings").BY_KIND[kind]
    return own.of(options, f"{spelt('kind')} {kind}", spelt)


def verify(
    operators: Any,
    presentation: Any = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Any:
    """Prove what `operators` do, and that they generate `presentation` if one is given.

    `operators` is a path or a list of paths, a Torch module, a tensor or array, or a mapping from
    names to matrices, image lists or cycles. `presentation` is a library name, a file, text or a
    multiplication table. `options` are those of the command line; one that would have no effect
    is an error.

    >>> verify({"AB": "(1,2)", "BC": "(2,3)"}, "S3").verdict
    'proved'
    """
    settings = settings_for(options)
    subject = subjects.part(subjects.BY_KIND[settings.kind], "prove")
    return subject.verify(operators, presentation, settings, settings.meter(progress))
