"""Small changes to one function at a time, each of which could make a wrong verdict."""

import ast
import copy
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import CodeType

ROOT = Path(__file__).parents[3]
PACKAGE = ROOT / "symverify"
SWAPS = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In,
    ast.Add: ast.Sub, ast.Sub: ast.Add,
}  # fmt: skip
RENAMES = {"min": "max", "max": "min", "all": "any", "any": "all", "argmin": "argmax", "argmax": "argmin"}  # fmt: skip
NOT_CALLED = ("annotation", "returns", "decorator_list", "defaults", "kw_defaults")


@dataclass(frozen=True, eq=False)
class Mutant:
    """`other` takes the place of `holder[key]`, which is in the function `definition` of `module`."""

    path: Path
    function: str
    change: str
    lines: range
    module: ast.Module
    definition: ast.FunctionDef
    holder: list | dict
    key: int | str
    other: ast.AST

    def __str__(self):
        return f"{self.path.relative_to(PACKAGE).as_posix()} {self.function}: {self.change}"

    @property
    def place(self):
        """The `place_of` its function's code."""
        first = [*self.definition.decorator_list, self.definition][0]
        return str(self.path), first.lineno, self.definition.name

    def code(self):
        """The function's code, with the change."""
        original, self.holder[self.key] = self.holder[self.key], self.other
        compiled = compile(ast.fix_missing_locations(self.module), str(self.path), "exec")
        self.holder[self.key] = original
        return next(code for code in _nested(compiled) if place_of(code) == self.place)


def place_of(code):
    return code.co_filename, code.co_firstlineno, code.co_name


def _nested(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _changed(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def _alternatives(node):
    """The nodes that may take this one's place."""
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                if type(op) in SWAPS:
                    swapped = [*ops[:index], SWAPS[type(op)](), *ops[index + 1 :]]
                    yield _changed(node, ops=swapped)
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in SWAPS:
            yield _changed(node, op=SWAPS[type(op)]())
        case ast.BoolOp(values=values):
            for index in range(len(values)):
                rest = values[:index] + values[index + 1 :]
                yield _changed(node, values=rest) if rest[1:] else rest[0]
        case ast.Attribute(attr="unknown" | "refuted"):
            yield _changed(node, attr="proved")
        case ast.Call(func=ast.Name(id="need" | "close" | "_compare")):
            yield ast.Constant(None)
        case ast.Call(func=ast.Name(id=name) as function) if name in RENAMES:
            yield _changed(node, func=_changed(function, id=RENAMES[name]))
        case ast.Call(func=ast.Attribute(attr=name) as function) if name in RENAMES:
            yield _changed(node, func=_changed(function, attr=RENAMES[name]))
        case ast.Call(func=ast.Name(id="abs"), args=[value]):
            yield value


def _sites(node):
    """Each (holder, key, child) below `node`, apart from messages and what a call does not run."""
    for field, value in ast.iter_fields(node):
        places = enumerate(value) if isinstance(value, list) else [(field, value)]
        for key, child in places:
            aside = isinstance(child, ast.JoinedStr) or field in NOT_CALLED
            if isinstance(child, ast.AST) and not aside:
                yield (value if isinstance(value, list) else vars(node)), key, child
                yield from _sites(child)


def _brief(node):
    return " ".join(ast.unparse(node).split())[:110]


def mutants_of(path):
    tree = ast.parse(path.read_text())
    functions = [(node.name, node) for node in tree.body if isinstance(node, ast.FunctionDef)]
    for owner in (node for node in tree.body if isinstance(node, ast.ClassDef)):
        functions += [
            (f"{owner.name}.{f.name}", f) for f in owner.body if isinstance(f, ast.FunctionDef)
        ]
    for name, function in functions:
        seen = Counter()
        for holder, key, node in list(_sites(function)):
            options = [
                (other, f"{_brief(node)} -> {_brief(other)}") for other in _alternatives(node)
            ]
            if isinstance(node, ast.If | ast.IfExp):
                options += [
                    (_changed(node, test=ast.Constant(value)), f"if {_brief(node.test)} -> {value}")
                    for value in (False, True)
                ]
            for other, change in options:
                seen[change] += 1
                change += f" #{seen[change]}" if seen[change] > 1 else ""
                where = node.test if isinstance(node, ast.If) else node
                lines = range(where.lineno, where.end_lineno + 1)
                yield Mutant(path, name, change, lines, tree, function, holder, key, other)
