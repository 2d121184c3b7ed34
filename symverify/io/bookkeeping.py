"""What a checkpoint keeps about training, which cannot change what the network computes.

Only what is listed here may go unread. A name is never enough for more than a single number.
"""

import re
from collections.abc import Mapping
from typing import Any

from symverify.io.arrays import Array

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
    r"(?:(?:\w+_)?(?:optim|optimi[sz]er|opt|scheduler|sched)|(?:grad_|amp_|loss_)?scaler"
    r"|callback|loop)s?(?:_states?(?:_dict)?)?|\w*Precision(?:Plugin)?|\w*DataModule"
    r"|datamodule_hyper_parameters",
    re.IGNORECASE,
)
# Lightning's callbacks keep their scores under the last three names.
_SCORES = re.compile(r"(?:\w+_)?metrics|history|logs|best_k_models|best_model_score|kth_value")
_SCHEDULE = re.compile(r"sched|^loops$", re.IGNORECASE)
_GENERATOR = re.compile(r"(?:^|_)(?:rng|random_states?|manual_seed)(?:_|$)", re.IGNORECASE)
_TRAINING_SETTING = re.compile(
    r"(?:\w+_)?(?:lr|learning_rate|weight_decay|wd|momentum|betas|batch_size|epochs|seed|workers"
    r"|optim|optimi[sz]er|scheduler|patience|label_smoothing|loss|criterion|dir|path|device)"
    r"|(?:lr|optim|optimi[sz]er|scheduler|warmup|epoch|adam|loss|log|save|eval|grad|gradient)_\w+"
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
    of_trainer = any(map(_TRAINER.fullmatch, names[:-1]))
    if isinstance(value, Mapping):
        is_named = of_trainer or bool(_TRAINER.fullmatch(names[-1]))
        return value.keys() <= {"state", "param_groups"} and (
            "param_groups" in value or (is_named and _is_by_parameter(value.get("state")))
        )
    of_generator = any(map(_GENERATOR.search, names))
    is_progress = bool(_PROGRESS.fullmatch(names[-1])) or any(map(_SCORES.fullmatch, names))
    if isinstance(value, list | tuple):
        if any(is_tensor(item) or isinstance(item, Mapping) for item in value):
            return False
        return of_trainer or of_generator or (is_progress and all(map(_is_fraction, value)))
    if not is_tensor(value):
        return of_trainer or of_generator or (is_progress and isinstance(value, int | float))
    if shape_of(value):
        return of_generator and "uint" in str(value.dtype)
    is_count = names[-1].rpartition(".")[2] == "n_averaged"  # `AveragedModel` keeps it
    # A callback's average of the weights, or a calibrating `scaler`, may hold a learned number.
    is_schedule = of_trainer and any(map(_SCHEDULE.search, names[:-1]))
    return is_progress or is_count or is_schedule


def _is_by_parameter(state: Any) -> bool:
    """Whether `state` has an optimiser's form, which is a mapping for each numbered parameter."""
    return isinstance(state, Mapping) and all(
        isinstance(number, int) and isinstance(item, Mapping) for number, item in state.items()
    )


def _is_fraction(value: Any) -> bool:
    """Whole numbers could be an image list, so a history of losses is one of fractions."""
    return isinstance(value, float) and not value.is_integer()


def is_training_setting(name: str) -> bool:
    """Whether a hyperparameter, such as `lr`, says only how a network was trained."""
    return bool(_TRAINING_SETTING.fullmatch(name))
