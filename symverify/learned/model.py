"""A controller, a constraint and the executor as one module, and its file."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn

from symverify import limits
from symverify.errors import InputError, blaming, did_you_mean, listing, reading
from symverify.io.arrays import Array, read_safetensors
from symverify.io.files import PathLike, read_bytes, write_atomically
from symverify.learned.constraints import constraint_named
from symverify.learned.controller import Controller
from symverify.learned.executor import Executor

FORMAT_VERSION = 1


class OperatorModel(nn.Module):
    """Emits one operator for each of the commands `names`. `about` is saved with the weights."""

    def __init__(
        self,
        names: Sequence[str],
        slots: int,
        hidden: Sequence[int] = (64, 64),
        constraint: str = "column",
    ) -> None:
        super().__init__()
        self.names, self.constraint_name = tuple(names), constraint
        self.controller = Controller(len(names), slots, hidden)
        self.constraint = constraint_named(constraint)
        self.executor = Executor()
        self.about: dict[str, Any] = {}

    def forward(self, state: Tensor, command: Tensor) -> Tensor:
        """The next state, for one-hot command vectors."""
        return self.executor(self.constraint(self.controller(command)), state)

    def operators(self) -> Tensor:
        """The operator of each command, as `(commands, slots, slots)`."""
        weight = next(self.parameters())
        commands = torch.eye(len(self.names), dtype=weight.dtype, device=weight.device)
        return self.constraint(self.controller(commands))

    def run(self, word: Sequence[str] | Tensor, state: Tensor) -> Tensor:
        """The state after a word of command names, or of command numbers `(..., length)`."""
        return self.executor.run(self.operators(), command_numbers(self.names, word), state)


def command_numbers(names: Sequence[str], word: Sequence[str] | Tensor) -> Tensor:
    if isinstance(word, Tensor):
        return word
    number = {name: index for index, name in enumerate(names)}
    try:
        return torch.tensor([number[name] for name in word], dtype=torch.long)
    except KeyError as error:
        hint = did_you_mean(str(error.args[0]), names)
        raise InputError(f"{error} is not a command ({listing(names)}).{hint}") from None


def description_in(metadata: Mapping[str, str], kind: str, newest: int) -> dict[str, Any]:
    """What a safetensors file that symverify wrote says about itself."""
    described = json.loads(metadata["symverify"])
    if described["format"] != kind:
        raise InputError(f"its format is {described['format']!r}, not {kind!r}.")
    if described["version"] > newest:
        raise InputError(
            f"{kind} format {described['version']} is newer than this symverify. Upgrade."
        )
    return described


def save_model(model: OperatorModel, path: PathLike) -> None:
    """Write the weights with all that is needed to build the model again."""
    description = {
        "format": "model",
        "version": FORMAT_VERSION,
        "names": model.names,
        "slots": model.controller.slots,
        "hidden": model.controller.hidden,
        "constraint": model.constraint_name,
        "about": model.about,
    }
    weights = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    write_atomically(path, save(weights, {"symverify": json.dumps(description)}))


def load_model(path: PathLike) -> OperatorModel:
    with blaming(path):
        return model_from(*read_safetensors(read_bytes(Path(path))))


def model_from(arrays: Mapping[str, Array], metadata: Mapping[str, str]) -> OperatorModel:
    """The model that a safetensors file describes."""
    with reading("a model that `symverify train` wrote"):
        described = description_in(metadata, "model", FORMAT_VERSION)
        limits.require(len(described["hidden"]), limits.NESTING, "layers")
        with torch.device("meta"):
            model = OperatorModel(
                *(described[key] for key in ("names", "slots", "hidden", "constraint"))
            )
        model.load_state_dict({k: as_tensor(array) for k, array in arrays.items()}, assign=True)
        model.about = described["about"]
    return model.eval()


def as_tensor(array: Array) -> Tensor:
    """`array` in the format that it was stored in."""
    return torch.tensor(array.values).to(getattr(torch, array.dtype))
