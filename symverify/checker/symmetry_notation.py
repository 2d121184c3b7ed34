"""Groups, and the words that say how each input and output moves under them.

Each function raises `ValueError` with the cause.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from .reorderings import Factor, Order, Reordering, reordering
from .rigid_actions import Index, Irrep, Leg, Rigid, side_by_side, size_of
from .steps import Shape

_GRID_ELEMENTS = {"C4": 4, "D4": 8}
_WORDS_OF = {
    "items": ("items", "index"),
    "grid": ("grid", "regular"),
    "rigid": ("vector", "pseudovector", "pseudoscalar", "point", "irreps"),
}
# How many axes each word takes, at least and at most.
_AXES_TAKEN = {"fixed": (0, 0), "index": (0, 0), "pseudoscalar": (0, 0), "grid": (2, 2)}
_AXES_TAKEN |= {"items": (1, 8), "vector": (1, 8), "pseudovector": (1, 1), "point": (1, 1)}
_AXES_TAKEN |= {"regular": (1, 1), "irreps": (1, 1)}
_TOP_COMMA = re.compile(r",(?![^(]*\))")
_TOP_PLUS = re.compile(r"[+&](?![^(]*\))")


@dataclass(frozen=True)
class Part:
    """One direct factor of the group, in one of the families of `_WORDS_OF`.

    `generators` are image lists by name, for a group of items that is neither `Sn` nor `Zn`.
    """

    name: str
    family: str
    dimensions: int = 0
    generators: dict[str, list[int]] | None = None

    @property
    def reflects(self) -> bool:
        return not self.name.startswith("S")

    @property
    def translates(self) -> bool:
        return "E(" in self.name


@dataclass(frozen=True)
class Word:
    name: str
    axes: tuple[int, ...]
    irreps: str = ""

    def __str__(self) -> str:
        inside = ",".join([*map(str, self.axes), *filter(None, [self.irreps])])
        return f"{self.name}({inside})" if inside else self.name


Moving = tuple[Word, ...]  # the ways in which one tensor moves


def named_part(name: str) -> Part | None:
    if name in ("Sn", "Zn"):
        return Part(name, "items")
    if name in _GRID_ELEMENTS:
        return Part(name, "grid")
    found = re.fullmatch(r"(?:SO|O|SE|E)\(([1-9]\d{0,3})\)", name)
    return Part(name, "rigid", int(found[1])) if found and int(found[1]) > 1 else None


def read_acts(text: str, inputs: Sequence[Shape], outputs: Sequence[Shape]) -> list[Moving]:
    """How each input, and then each output, moves. Axes come back counted from 0."""
    sides = re.split("->|→", text)
    if len(sides) != 2:
        raise ValueError("write how the inputs move, then ->, then how the outputs move")
    found = []
    for side, shapes, noun in zip(sides, (inputs, outputs), ("input", "output")):
        written = _TOP_COMMA.split(side)
        if len(written) != len(shapes):
            raise ValueError(
                f"it describes {len(written)} of the {noun}s, and the module has {len(shapes)} "
                f"{noun} tensors, of shapes {', '.join(str(list(shape)) for shape in shapes)}"
            )
        for number, (entry, shape) in enumerate(zip(written, shapes)):
            words = tuple(_read_word(x, shape, f"{noun} {number}") for x in _TOP_PLUS.split(entry))
            axes, names = [a for word in words for a in word.axes], [word.name for word in words]
            if len(set(axes)) < len(axes) or len(set(names)) < len(names):
                raise ValueError(f"{entry.strip()} names an axis or a word twice")
            if words[1:] and "fixed" in names:
                raise ValueError(f"{entry.strip()} is both fixed and moving")
            found.append(words)
    return found


def spell_acts(acts: Sequence[Moving], inputs: int) -> str:
    spelt = [" + ".join(map(str, words)) for words in acts]
    return f"{', '.join(spelt[:inputs])} -> {', '.join(spelt[inputs:])}"


def _read_word(text: str, shape: Shape, tensor: str) -> Word:
    found = re.fullmatch(r"([a-z]+)(?:\((.*)\))?", "".join(text.split()).lower())
    if not found or found[1] not in _AXES_TAKEN:
        raise ValueError(f"{text.strip()!r} is not one of {', '.join(_AXES_TAKEN)}")
    name, inside = found[1], found[2].split(",") if found[2] else []
    irreps = inside.pop() if name == "irreps" and inside else ""
    least, most = _AXES_TAKEN[name]
    if not least <= len(inside) <= most or not all(re.fullmatch(r"-?\d{1,3}", x) for x in inside):
        raise ValueError(f"{name} takes {least} {'or more ' if most > least else ''}axes")
    axes = list(map(int, inside))
    if not all(-len(shape) <= axis < len(shape) for axis in axes):
        raise ValueError(f"{text.strip()} does not fit {tensor}, of shape {list(shape)}")
    return Word(name, tuple(axis % len(shape) for axis in axes), irreps)


def require_meaningful(
    parts: Sequence[Part], acts: Sequence[Moving], shapes: Sequence[Shape], inputs: int
) -> None:
    """Every word belongs to one part of the group, and every part moves some input."""
    known = [word for part in parts for word in _WORDS_OF[part.family]]
    if len(set(known)) < len(known):
        raise ValueError("two parts of the group would move the same tensors")
    group = " x ".join(part.name for part in parts)
    for word in (word for words in acts for word in words if word.name not in ("fixed", *known)):
        raise ValueError(f"{group} does not move {word}. Its words are {', '.join(known)}")
    for part in parts:
        own = [_own_words(part, words) for words in acts]
        if not any(own[:inputs]):
            raise ValueError(f"{part.name} moves none of the inputs, so there is nothing to prove")
        if part.family == "items" and item_count(part, acts, shapes) < 2:
            raise ValueError("the examples have one item, which nothing reorders")
        for words, shape in zip(own, shapes):
            if part.family == "rigid" and words[1:]:
                raise ValueError(f"a tensor cannot be both {words[0]} and {words[1]}")
            for word in words:
                _require_sizes(part, word, [shape[axis] for axis in word.axes])


def _own_words(part: Part, words: Moving) -> list[Word]:
    return [word for word in words if word.name in _WORDS_OF[part.family]]


def _require_sizes(part: Part, word: Word, sizes: list[int]) -> None:
    if word.name == "grid" and sizes[0] != sizes[1]:
        raise ValueError(f"{word} is {sizes[0]} by {sizes[1]}, and a quarter turn needs a square")
    if word.name == "regular" and sizes[0] % _GRID_ELEMENTS[part.name]:
        raise ValueError(f"{word} has {sizes[0]} entries, not {_GRID_ELEMENTS[part.name]} a field")
    if word.name == "irreps":
        if not sizes[0]:
            raise ValueError(f"{word} has no entries")
        if _width_of(_read_irreps(word.irreps)) != sizes[0] or part.dimensions != 3:
            raise ValueError(f"{word} does not describe {sizes[0]} entries in 3 dimensions")
    elif part.family == "rigid" and set(sizes) - {part.dimensions}:
        wrong = max(set(sizes) - {part.dimensions})
        raise ValueError(f"{word} has {wrong} components, and {part.name} has {part.dimensions}")


def item_count(part: Part, acts: Sequence[Moving], shapes: Sequence[Shape]) -> int:
    sizes = {
        shape[axis]
        for words, shape in zip(acts, shapes)
        for word in words
        for axis in word.axes
        if word.name == "items"
    }
    sizes |= {len(images) for images in (part.generators or {}).values()}
    if len(sizes) != 1:
        counts = " and ".join(map(str, sorted(sizes))) or "none"
        raise ValueError(f"there must be one number of items, given by items(axis), not {counts}")
    return sizes.pop()


def generators_of(
    part: Part, acts: Sequence[Moving], shapes: Sequence[Shape]
) -> dict[str, list[Reordering]]:
    """For a finite group, how each generator reorders each tensor.

    What commutes with the generators commutes with their products, which are the whole group.
    """
    if part.family == "grid":
        names = ["a quarter turn", "a mirror"][: 1 + (part.name == "D4")]
        return {
            name: [_on_grid(part, bool(mirror), *tensor) for tensor in zip(acts, shapes)]
            for mirror, name in enumerate(names)
        }
    count = item_count(part, acts, shapes)
    images = part.generators or {"a shift by one item": [*range(1, count), 0]}
    if part.name == "Sn" and not part.generators:
        images = {"a swap of the first two items": [1, 0, *range(2, count)], **images}
    if any(sorted(row) != list(range(count)) for row in images.values()):
        raise ValueError("a generator is no permutation")
    orders = {
        name: tuple(sorted(range(count), key=row.__getitem__)) for name, row in images.items()
    }
    return {
        name: [_on_items(order, *tensor) for tensor in zip(acts, shapes)]
        for name, order in orders.items()
    }


def _on_items(order: Order, words: Moving, shape: Shape) -> Reordering:
    factors = [((axis,), order) for word in words if word.name == "items" for axis in word.axes]
    numbered = any(word.name == "index" for word in words) and order != tuple(sorted(order))
    return reordering(factors, shape, order if numbered else None)


def _on_grid(part: Part, mirror: bool, words: Moving, shape: Shape) -> Reordering:
    """The turn is `rot90` of the two axes, and the mirror flips the first of them.

    Entry `4 * m + k` of a regular field belongs to the element that mirrors `m` times and then
    turns `k` times.
    """
    factors: list[Factor] = []
    for word in _own_words(part, words):
        size = shape[word.axes[0]]
        if word.name == "grid":
            last, pixels = size - 1, [(i, j) for i in range(size) for j in range(size)]
            sources = ((last - i, j) if mirror else (j, last - i) for i, j in pixels)
            factors.append((word.axes, tuple(i * size + j for i, j in sources)))
        else:
            entries = (divmod(entry, 4) for entry in range(size))
            sources = ((m ^ 1, -k) if mirror else (m, k - 1) for m, k in entries)
            factors.append((word.axes, tuple(4 * m + k % 4 for m, k in sources)))
    return reordering(factors, shape, None)


def _read_irreps(text: str) -> list[tuple[int, Irrep]]:
    """As e3nn writes them. Its parity is under `-x`, which by itself negates the odd degrees."""
    terms = [re.fullmatch(r"(?:(\d{1,7})x)?(\d{1,2})([eo])", term) for term in text.split("+")]
    if not all(terms):
        raise ValueError(f"{text!r} is not a sum of irreps, such as 4x0e+2x1o")
    return [
        (int(term[1] or 1), Irrep(int(term[2]), (term[3] == "o") != int(term[2]) % 2))
        for term in filter(None, terms)
    ]


def rigid_motion(part: Part, words: Moving) -> Rigid:
    (word,) = _own_words(part, words) or [Word("fixed", ())]
    if word.name == "irreps":
        irreps = [
            (n, Irrep(x.degree, x.odd and part.reflects)) for n, x in _read_irreps(word.irreps)
        ]
        return side_by_side(Leg(word.axes[0], 1, _width_of(irreps)), irreps, part.dimensions)
    indices = frozenset(Index(Leg(axis, 1, part.dimensions)) for axis in word.axes)
    shift = Fraction(word.name == "point" and part.translates)
    return Rigid(indices, word.name.startswith("pseudo") and part.reflects, shift)


def _width_of(irreps: Sequence[tuple[int, Irrep]]) -> int:
    return sum(copies * size_of(irrep.degree, 3) for copies, irrep in irreps)
