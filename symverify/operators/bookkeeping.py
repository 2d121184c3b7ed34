"""What a checkpoint keeps about training, which cannot change what the network computes.

Only what is listed here may go unread. A name is never enough for more than a single number.
"""

import re
from collections.abc import Mapping
from typing import Any

from symverify.arrays import Array

_QUALIFIER = (
    "best|last|final|global|current|cur|start|total|num|n|min|max|avg|mean|running|completed"
    "|train|training|val|valid|validation|test|eval|dev|initial|base|random|pytorch-lightning|torch"
)
_MEASURE = (
    "epochs?|steps?|it|iters?|iterations?|updates?|batch|batches|loss|losses|acc|accuracy|mse|mae"
    "|rmse|error|f1|auc|score|metrics?|perplexity|ppl|lr|learning_rate|seed|time|timestamp"
    "|elapsed|version"
)
_PROGRESS = re.compile(
    rf"(?:(?:{_QUALIFIER})[_/ -])*(?:{_MEASURE})[0-9]*(?:[_/ -](?:{_QUALIFIER}|idx|count|history))*",
    re.IGNORECASE,
)
_TRAINER = re.compile(
    r"(?:\w+_)?(?:optim|optimi[sz]er|opt|scheduler|scaler|callback|loop|metric|history|log)s?"
    r"(?:_states?(?:_dict)?)?|\w*Precision(?:Plugin)?|\w*DataModule|datamodule_hyper_parameters",
    re.IGNORECASE,
)
_GENERATOR = re.compile(r"(?:^|_)(?:rng|random_states?|manual_seed)(?:_|$)", re.IGNORECASE)
_TRAINING_SETTING = re.compile(
    r"(?:\w+_)?(?:lr|learning_rate|weight_decay|wd|momentum|betas|batch_size|epochs|seed|workers"
    r"|optim|optimi[sz]er|scheduler|patience|label_smoothing|loss|criterion|dir|path|device)"
    r"|(?:lr|optim|optimi[sz]er|scheduler|warmup|adam|loss|log|save|eval|grad|gradient)_\w+"
    r"|warmup|(?:max|total|train|training)_steps|_instantiator|_?class_path|_target_",
    re.IGNORECASE,
)


def is_tensor(value: Any) -> bool:
    return isinstance(value, Array) or hasattr(value, "shape")


def shape_of(tensor: Any) -> tuple[int, ...]:
    return tuple((tensor.values if isinstance(tensor, Array) else tensor).shape)


def is_bookkeeping(place: tuple[Any, ...], value: Any) -> bool:
    """Whether `value`, which the keys `place` lead to, is an optimiser's or a trainer's state."""
    names = list(map(str, place))
    of_trainer = any(map(_TRAINER.fullmatch, names))
    if isinstance(value, Mapping):
        return "param_groups" in value or (of_trainer and _is_by_parameter(value.get("state")))
    of_generator = any(map(_GENERATOR.search, names))
    if not is_tensor(value):
        if isinstance(value, list | tuple):
            return _is_history(names[-1], value) or (of_generator and isinstance(value, tuple))
        is_number = isinstance(value, int | float)
        return of_trainer or of_generator or (is_number and bool(_PROGRESS.fullmatch(names[-1])))
    if shape_of(value):
        return of_generator and "uint" in str(value.dtype)
    is_count = names[-1].rpartition(".")[2] == "n_averaged"  # `AveragedModel` keeps it
    return of_trainer or is_count or bool(_PROGRESS.fullmatch(names[-1]))


def _is_by_parameter(state: Any) -> bool:
    """Whether `state` has an optimiser's form, which is a mapping for each numbered parameter."""
    return isinstance(state, Mapping) and all(
        isinstance(number, int) and isinstance(item, Mapping) for number, item in state.items()
    )


def _is_history(name: str, values: Any) -> bool:
    """Whole numbers could be an image list, so a history is one of fractions."""
    return bool(_PROGRESS.fullmatch(name)) and all(
        isinstance(value, float) and not value.is_integer() for value in values
    )


def is_training_setting(name: str) -> bool:
    """Whether a hyperparameter, such as `lr`, says only how a network was trained."""
    return bool(_TRAINING_SETTING.fullmatch(name) or _PROGRESS.fullmatch(name))
