"""Permutations in the MeatAxe's text format, in which the ATLAS publishes them."""

import re

from symverify.algebra.notation.parser import numbers
from symverify.algebra.notation.written import Written, from_list, to_images
from symverify.algebra.words.action import Action
from symverify.errors import InputError, count
from symverify.io.labels import default_names

_PERMUTATIONS = 12  # the first number of a numeric header; other values announce matrices
_NAMED_HEADER = re.compile(r"permutation\s+deg(?:ree)?\s*=\s*([0-9]{1,18})")
_NUMERIC_HEADER = re.compile(r"\s*([0-9]{1,2})" + r"[ \t]+([0-9]{1,18})" * 3 + r"[ \t\r]*\n")


def looks_like_meataxe(code: str) -> bool:
    """Whether text with any name has a header that no table of operators could start with."""
    return bool(
        re.match(
            r"\s*(permutation\s+deg|matrix\s+field|12\s+1\s+\d+\s+\d+[ \r]*\n\s*\d+[ \r]*\n)", code
        )
    )


def read_meataxe(text: str, lone_name: str = "op1") -> Action:
    """`12 1 degree count` or `permutation degree=n`, and then the images, from 1.

    The ATLAS gives each generator a file, and the files differ only in their extension. So a
    single permutation takes that as its `lone_name`.
    """
    code = re.sub("#.*", "", "\n".join(text.splitlines()))
    header = _NUMERIC_HEADER.match(code)
    if code.lstrip().startswith("matrix") or (header and int(header[1]) != _PERMUTATIONS):
        raise InputError("this is a MeatAxe matrix over a finite field, not a permutation.")
    if header:
        written = _permutations(code[header.end() :], int(header[3]), int(header[4]))
    else:
        before, *parts = _NAMED_HEADER.split(code)
        if before.strip() or not parts:
            raise InputError(
                "MeatAxe text starts with `12 1 degree count` or `permutation degree=`."
            )
        if len(set(map(int, parts[::2]))) > 1:
            raise InputError("its permutations differ in their degree.")
        written = [_permutations(body, int(parts[0]), 1)[0] for body in parts[1::2]]
    names = (lone_name,) if len(written) == 1 else default_names(len(written))
    return Action(names, to_images(written))


def _permutations(body: str, degree: int, amount: int) -> list[Written]:
    images = numbers(body)
    if not images or len(images) != degree * amount:
        raise InputError(
            f"the MeatAxe header announces {count(amount, 'permutation')} of degree {degree}, "
            f"but the file has {count(len(images), 'image')}."
        )
    return [from_list(images[start : start + degree], 1) for start in range(0, len(images), degree)]
