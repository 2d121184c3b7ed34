"""Recheck a symverify report with nothing but Python: python recheck.py REPORT.json

Status 0: all confirmed. 1: something does not hold. 2: not a report. 3: some was not rechecked.
The claims that must be present, and their verdicts, are worked out again from the report's
specification and stored operators. Evidence only guides that work; it is never believed.
"""

import argparse
import ast
import base64
import hashlib
import io
import json
import math
import random
import re
import struct
import sys
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import combinations, count
from pathlib import Path
from typing import Any

Perm = tuple[int, ...]  # the content of slot j moves to slot perm[j]
Letters = tuple[int, ...]  # 2g is generator g, and 2g + 1 its inverse
Matrix = list[list[float]]

NO_LIMIT, HUGE, UP = 10**15, 1e300, 1 + 1e-10
# Bits of precision, the least normal exponent, and the least exponent assumed of max(abs(x)).
FORMATS = {"float64": (53, -1022, -500), "float32": (24, -126, -64), "tf32": (24, -126, -64)}
FORMATS |= {"bfloat16": (8, -126, -64), "float16": (11, -14, -6)}
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|(?:\(\d+(?:,\d+)+\))+|\(\)|-?\d+|\w+|!=|\S')


class Wrong(Exception):
    """Something in the report does not hold."""


class Skipped(Exception):
    """Something could not be rechecked."""


def need(condition: object, what: str) -> None:
    if not condition:
        raise Wrong(what)


def close(reported: float, found: float, what: str) -> None:
    need(math.isclose(reported, found, rel_tol=1e-6), f"{what} is {found:.9g}, not {reported}")


def then(*steps: Perm) -> Perm:
    return reduce(lambda a, b: tuple(map(b.__getitem__, a)), steps)


def inverse(perm: Perm) -> Perm:
    need(len(set(perm)) == len(perm), "a word inverts an operator that has no inverse")
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def orbits(gens: Sequence[Perm]) -> list[list[int]]:
    unseen, found = set(range(len(gens[0]))), []
    for orbit in ([start] for start in range(len(gens[0])) if start in unseen):
        unseen.remove(orbit[0])
        for slot in orbit:
            new = {gen[slot] for gen in gens} & unseen
            unseen -= new
            orbit.extend(new)
        found.append(sorted(orbit))
    return found


def on(slots: list[int], gens: Sequence[Perm]) -> list[Perm]:
    number = {slot: index for index, slot in enumerate(slots)}
    return [tuple(number[gen[slot]] for slot in slots) for gen in gens]


def period(perm: Perm) -> int:
    return math.lcm(*map(len, orbits([perm])))


def power(value: Any, exponent: int, multiply: Callable[..., Any], invert: Any) -> Any:
    value, result = invert(value) if exponent < 0 else value, multiply()
    for bit in bin(abs(exponent))[2:]:
        result = multiply(result, result, *[value] * int(bit))
    return result


def sides(text: str, atom: Callable[[Any], Any], multiply: Any, invert: Any) -> list[Any]:
    """The value of each side of a relation, or of a lone word, as reports spell them."""
    tokens = ["", *TOKEN.findall(text)[::-1]]

    def word() -> Any:
        values, sign = [factor()], ""
        while tokens[-1] in ("*", "@") and sign in ("", tokens[-1]):
            sign = tokens.pop()
            values.append(factor())
        return multiply(*values[:: -1 if sign == "@" else 1]) if sign else values[0]

    def factor() -> Any:
        value = primary()
        if tokens[-1] != "^" or not tokens.pop():
            return value
        if re.fullmatch(r"-?\d+", tokens[-1]):
            return power(value, int(tokens.pop()), multiply, invert)
        return multiply(invert(by := primary()), value, by)

    def primary() -> Any:
        if (token := tokens.pop()) == "(":
            value = word()
            need(tokens.pop() == ")", f"{text} is malformed")
            return value
        if token == "[":
            a, comma, b, end = word(), tokens.pop(), word(), tokens.pop()
            need(comma + end == ",]", f"{text} is malformed")
            return multiply(invert(a), invert(b), a, b)
        if token[0] == "(":
            cycles = [list(map(int, c.split(","))) for c in re.findall(r"\d[\d,]*", token)]
            return atom({a - 1: b - 1 for c in cycles for a, b in zip(c, c[1:] + c[:1])})
        return multiply() if token == "1" else atom(json.loads(token) if token[0] == '"' else token)

    values = [word()]
    while tokens.pop() in ("=", "!="):
        values.append(word())
    need(not tokens, f"{text} is malformed")
    return values


def act(text: str, perms: dict[str, Perm]) -> list[Perm]:
    same = tuple(range(len(next(iter(perms.values())))))

    def atom(given: Any) -> Perm:
        return perms[given] if isinstance(given, str) else tuple(given.get(x, x) for x in same)

    return sides(text, atom, lambda *steps: then(*steps) if steps else same, inverse)


def group_order(gens: Sequence[Perm], tick: Callable[[], None]) -> int:
    """By Jordan's theorem where it applies, else by deterministic Schreier-Sims."""
    chance, same = random.Random(0), tuple(range(len(gens[0])))
    moved = [orbit for orbit in orbits(gens) if len(orbit) > 1]
    if len(gens) == 1 or not moved:
        return period(gens[0])
    mixed = [then(same, *(g for g in gens if chance.random() < 0.5)) for _ in range(24)]
    for _ in range(400):
        i, j = chance.sample(range(24), 2)
        mixed[i], n = then(mixed[i], mixed[j]), len(moved[0])
        p = max(map(len, orbits([mixed[i]]))) if len(moved) == 1 and n > 30 else 0
        if n < 2 * p < 2 * n - 4 and all(p % factor for factor in range(2, p)):
            even = all((len(same) - len(orbits([gen]))) % 2 == 0 for gen in gens)
            return math.factorial(n) // (1 + even)
    levels: list[tuple[int, list[Perm], dict[int, tuple[Perm, Perm]]]] = []

    def add(depth: int, element: Perm) -> None:
        tick()
        rest = element
        for base, _, ways in levels[depth:]:
            if rest[base] not in ways:
                break
            rest = then(rest, ways[rest[base]][1]) if rest[base] != base else rest
        if rest == same:
            return
        if depth == len(levels):
            base = next(slot for slot in same if element[slot] != slot)
            levels.append((base, [], {base: (same, same)}))
        base, own, ways = levels[depth]
        own.append(element)
        todo, schreier = [then(way, element) for way, _ in ways.values()], []
        for step in todo:
            if step[base] in ways:
                schreier.append(then(step, ways[step[base]][1]))
            else:
                ways[step[base]] = step, inverse(step)
                todo.extend(then(step, gen) for gen in own)
        for fixing in [*(then(*chance.choices(schreier, k=7)) for _ in range(3)), *schreier]:
            add(depth + 1, fixing)

    for gen in [*mixed[:3], *gens]:
        add(0, gen)
    return math.prod(len(ways) for _, _, ways in levels)


def roots(relations: list[str], names: list[str]) -> dict[Letters, int]:
    """Each relator as root -> exponent. Only consequences of the relations are kept."""

    def join(*words: Any) -> tuple[Letters, int]:  # a word is (letters, exponent)
        words = tuple(word for word in words if word[0])
        if len({word[0] for word in words}) == 1:
            return words[0][0], sum(word[1] for word in words)
        if sum(len(letters) * abs(n) for letters, n in words) > 200_000:
            raise OverflowError
        return tuple(x for w, n in words for x in (w if n > 0 else backwards(w)) * abs(n)), 1

    number, found = {name: ((2 * g,), 1) for g, name in enumerate(names)}, []
    for text in relations:
        try:
            left, right = sides(text, number.__getitem__, join, lambda w: (w[0], -w[1]))
            found.append(join(left, (right[0], -right[1])))
        except OverflowError:
            continue
    plain = merged(found, set())
    return merged(plain.items(), {r[0] for r, n in plain.items() if len(r) == 1 and n <= 2})


def backwards(word: Letters) -> Letters:
    return tuple(x ^ 1 for x in reversed(word))


def merged(powers: Any, squares: set[int]) -> dict[Letters, int]:
    def plain(x: int) -> int:
        return x & ~1 if x & ~1 in squares else x

    found: dict[Letters, int] = {}
    for word, exponent in powers:
        w: list[int] = []
        for x in word:
            w[-1:] = [] if w and w[-1] == plain(x ^ 1) else [*w[-1:], plain(x)]
        while len(w) > 1 and w[0] == plain(w[-1] ^ 1):
            w = w[1:-1]
        if w and exponent:
            size = next(d for d in count(1) if len(w) % d == 0 and w == w[:d] * (len(w) // d))
            both = tuple(w[:size]), tuple(map(plain, backwards(tuple(w[:size]))))
            root = min(r[cut:] + r[:cut] for r in both for cut in range(min(size, 200)))
            found[root] = math.gcd(found.get(root, 0), exponent * (len(w) // size))
    return found


def index_bound(
    gens: set[int], powers: dict[Letters, int], subgroup: list[Letters], tick: Callable[[], None]
) -> int:
    """Todd-Coxeter (HLT). Every entry is a definition or a deduction, so the index is no more."""
    squares = {x for x in gens if powers.get((x,)) in (1, 2)}
    flip = {x + s: x if x in squares else x + 1 - s for x in gens for s in (0, 1)}
    usable = [r * n for r, n in powers.items() if flip.keys() >= set(r) and len(r) * n <= 200_000]
    relators = [[flip[flip[x]] for x in word] for word in sorted(usable, key=len)]
    table: list[dict[int, int]] = [{}]
    parent: dict[int, int] = {}

    def find(c: int) -> int:
        while c in parent:
            parent[c] = parent.get(parent[c], parent[c])
            c = parent[c]
        return c

    def link(a: int, x: int, b: int | None = None) -> None:
        if b is None:
            b = len(table)
            table.append({})
        table[a][x], table[b][flip[x]] = b, a

    def unite(a: int, b: int) -> None:
        pairs = [(a, b)]
        for pair in pairs:
            keep, dead = sorted(map(find, pair))
            if keep != dead:
                parent[dead], edges, table[dead] = keep, table[dead], {}
                for x, end in edges.items():
                    table[end].pop(flip[x], None)
                for x, end in ((x, keep if end == dead else end) for x, end in edges.items()):
                    if x in table[keep]:
                        pairs.append((end, table[keep][x]))
                    elif flip[x] in table[end]:
                        pairs.append((keep, table[end][flip[x]]))
                    else:
                        link(keep, x, end)

    for coset in (coset for coset, _ in enumerate(table)):
        tick()
        if len(table) > 8_000_000:
            raise Skipped("the coset table grew too large")
        for word in [[flip[flip[x]] for x in w] for w in subgroup if not coset] + relators:
            front, back, i, j = coset, coset, 0, len(word)
            while coset not in parent:
                while i < j and word[i] in table[front]:
                    front, i = table[front][word[i]], i + 1
                while i < j and flip[word[j - 1]] in table[back]:
                    back, j = table[back][flip[word[j - 1]]], j - 1
                if i < j:
                    link(front, word[i], back if j - i == 1 else None)
                if j - i < 2:
                    break
            if i == j and front != back:
                unite(front, back)
        for x in set(flip.values()) - table[coset].keys() if coset not in parent else ():
            link(coset, x)
    columns = len(set(flip.values()))
    if any(len(row) < columns for coset, row in enumerate(table) if coset not in parent):
        raise Skipped("the coset table did not close")
    return len(table) - len(parent)


def rounded(value: float, dtype: str) -> float:
    bits, least, _ = FORMATS[dtype]
    step = max(math.frexp(value)[1], least + 1) - bits
    return math.ldexp(round(math.ldexp(value, -step)), step)


def cut(value: float, dtype: str) -> float:
    fraction, exponent = math.frexp(value)
    return math.ldexp(math.trunc(fraction * 2048), exponent - 11) if dtype == "tf32" else value


def compounded(step: float, depth: int) -> float:
    return math.expm1(depth * math.log1p(step)) * UP if depth * math.log1p(step) < 600 else HUGE


def is_deepest(depth: int, bound: Callable[[int], float], tolerance: float) -> bool:
    further = depth < NO_LIMIT and bound(depth + 1) * (1 + 1e-6) <= tolerance
    return 0 <= depth <= NO_LIMIT and bound(depth) <= tolerance and not further


def roundings(dtype: str) -> tuple[float, float, Callable[[int], float]]:
    """One operation's relative error, one product's underflow, and a dot product's relative error."""
    (bits, least, scale), tf32 = FORMATS[dtype], dtype == "tf32"
    unit, operands = 2.0 ** (2 * tf32 - bits), (1 + 2**-10) ** (2 * tf32)
    underflow = 2.0 ** (least - scale + (1 if tf32 else -bits))
    return unit, underflow, lambda terms: operands - 1 + operands * math.expm1(min(terms * math.log1p(unit), 200))


def mass_bounds(held: list[Matrix], dtype: str) -> Callable[[int], tuple[float, float]]:
    """By depth, bounds on the change in sum(x) and on the growth of sum(abs(x))."""
    columns, n, (_, under, growth) = [c for m in held for c in zip(*m)], len(held[0]), roundings(dtype)
    excess = max(math.fsum([*map(abs, column), -1]) for column in columns)
    error = growth(n) * (1 + excess) + n * n * under
    each, gain = max(abs(math.fsum([*column, -1])) for column in columns) + error, max(excess, 0) + error
    return lambda depth: (each / gain * grown if (grown := compounded(gain, depth)) < HUGE else HUGE, grown)


def arrays_in(name: str, data: bytes) -> Iterator[Sequence[float]]:
    """The flat arrays in a file, for the formats that the standard library can read."""
    if name.endswith(".npz"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        yield from (a for part in archive.namelist() for a in arrays_in(part, archive.read(part)))
    elif name.endswith(".npy") and data[6] == 1:
        start = 10 + int.from_bytes(data[8:10], "little")
        header = ast.literal_eval(data[10:start].decode("latin-1"))
        code = {"f2": "e", "f4": "f", "f8": "d"}.get(header["descr"][1:])
        if header["fortran_order"] or not code:
            raise Skipped
        yield [x for (x,) in struct.iter_unpack(header["descr"][0] + code, data[start:])]
    elif name.endswith(".safetensors"):
        start = 8 + int.from_bytes(data[:8], "little")
        for key, entry in json.loads(data[8:start]).items():
            code = {"F16": "<e", "F32": "<f", "F64": "<d"}.get(entry.get("dtype"))
            if "symverify" in entry or not (code or key == "__metadata__"):
                raise Skipped
            first, last = (start + offset for offset in entry.get("data_offsets", (0, 0)))
            yield [x for (x,) in struct.iter_unpack(code or "<f", data[first:last])]
    elif name.endswith(".json") and b"(" not in data:
        numbers = re.findall(rb'"(?:[^"\\]|\\.)*"|(-?[\d.][\d.eE+-]*)', data)
        yield [float(number) for number in numbers if number]
    else:
        raise Skipped


class Check:
    """One report's recheck. What it finds is in `wrong`, `skipped` and `notes`."""

    def __init__(self, report: dict[str, Any], files: Sequence[Path] = (), seconds: float = 300) -> None:
        self.report, self.deadline = report, time.monotonic() + seconds
        self.wrong: list[str] = []
        self.skipped: list[str] = []
        self.notes: list[str] = []
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
        with self.part("the report"):
            self.unmatched = list(report["claims"])
            verdicts = {claim["verdict"] for claim in self.unmatched}
            worst = "refuted" if "refuted" in verdicts else "unknown" if verdicts != {"proved"} else "proved"
            need(report["verdict"] == worst, f"its claims make the verdict {worst}")
            if report["schema_version"] != 1 or report["subject"] != "operators":
                raise Skipped("this checker covers version 1 reports on operators")
            self.operators(files)
            for claim in self.unmatched:
                self.wrong.append(f"{claim['statement']}: the specification calls for no such claim")

    @property
    def status(self) -> int:
        return 1 if self.wrong else 3 if self.skipped else 0

    def tick(self) -> None:
        if time.monotonic() > self.deadline:
            raise Skipped("time ran out; raise --max-seconds")

    @contextmanager
    def part(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Skipped, MemoryError, RecursionError) as reason:
            self.skipped.append(f"{what}: {reason}")
        except Wrong as reason:
            self.wrong.append(f"{what}: {reason}")
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, struct.error) as error:
            self.wrong.append(f"{what}: a field is missing or malformed ({error!r})")

    def claim(self, kind: str, about: str, statement: str, decide: Callable[[Any], bool | None]) -> None:
        """Find the claim. `decide` gets its evidence and gives its truth, or None if it has no footing."""
        with self.part(statement):
            keys = ((c["kind"], c["about"], c["statement"]) for c in self.unmatched)
            place = next((i for i, key in enumerate(keys) if key == (kind, about, statement)), None)
            need(place is not None, "this claim is missing")
            claim = self.unmatched.pop(place or 0)
            if claim["verdict"] != "unknown":
                found = {True: "proved", False: "refuted", None: "unknown"}[decide(claim["evidence"])]
                need(claim["verdict"] == found, f"this is {found}, not {claim['verdict']}")

    def operators(self, files: Sequence[Path]) -> None:
        report, stored = self.report, self.report["stored"]
        self.settings, self.spec = settings, spec = report["settings"], report["specification"]
        self.names, self.n = [op["name"] for op in report["operators"]], report["slots"]
        data, n = base64.b64decode(stored["base64"]), self.n
        digest = hashlib.sha256(f"{stored['dtype']} {stored['shape']} ".encode() + data).hexdigest()
        need(digest == stored["sha256"], "the stored operators do not match their digest")
        self.exact = stored["dtype"] == "exact"
        self.dtype = settings["dtype"] or stored["dtype"].replace("exact", "float32")
        self.kind, mixing = settings["kind"], report["mixing"]
        size = mixing["count"] if mixing else len(set(self.names)) or stored["shape"][0]
        need(stored["shape"] == [size, *[n] * (2 - self.exact)], "the shapes disagree")
        code = "<i" if self.exact else "<d" if stored["dtype"] == "float64" else "<f"
        flat = [x for (x,) in struct.iter_unpack(code, data)]
        need(len(flat) == math.prod(stored["shape"]) > 0, "the stored operators are cut off")
        rows = [flat[start : start + n] for start in range(0, len(flat), n)]
        self.stored: list[Any] = rows if self.exact else [rows[i : i + n] for i in range(0, len(rows), n)]
        self.perms = {op["name"]: tuple(op["images"]) for op in report["operators"]}
        if files:
            self.sources(files)

        if not self.exact and self.kind not in ("signed", "recurrent"):
            text = f"one command changes sum(x) by at most {settings['mass_tolerance']:g} * sum(abs(x))"
            self.claim("conservation", "stored", text, lambda _: self.conserves(self.stored))
        if self.kind in ("stochastic", "doubly-stochastic"):
            return self.stochastic(mixing)
        if self.kind == "recurrent":
            self.claim("machine", "executed", "the outputs follow a finite machine", self.beyond_reach)
            snapped = bool(self.perms)
        else:
            noun = {"permutation": "permutation", "signed": "signed permutation", "function": "function"}[self.kind]
            text, snapped = f"each operator is within {settings['snap_tolerance']:g} of one {noun}", self.snap()
            self.claim("snap", "stored", text, lambda _: snapped)
        self.action = dict(self.perms) if snapped else {}
        self.merges = any(len(set(perm)) < len(perm) for perm in self.action.values())
        self.monoid = self.merges or self.kind == "function"
        if snapped:
            self.structure()
            for name, word in spec["definitions"].items():
                need(name not in self.action, f"{name} is defined twice")
                (self.action[name],) = act(word, self.action)
        for kind, texts in (("relation", spec["relations"]), ("equation", spec["claims"])):
            for text in texts:
                self.claim(kind, "exact", text, lambda _, text=text: self.holds(text))  # type: ignore[misc]
        self.order: int | None = None
        self.group()
        if spec["generators"]:
            bound = list(spec["binding"].values())
            need(sorted(bound) == sorted(self.names), "the binding does not cover the operators")
            need([g for g in spec["generators"] if g in self.perms] == bound, "the binding differs")
            if not settings["relations_only"]:
                text = spec["name"] or f"the presented {'monoid' if self.monoid else 'group'}"
                text = f"the operators generate {text}, not a quotient of it"
                self.claim("presents", "exact", text, self.presents)
        return self.floats()

    def stochastic(self, mixing: dict[str, Any]) -> None:
        if self.exact:
            raise Skipped("image lists read as stochastic matrices are not covered")
        turned, settings = [list(zip(*matrix)) for matrix in self.stored], self.settings
        least = min(min(map(min, matrix)) for matrix in turned)
        self.claim("non-negativity", "stored", "no entry is negative", lambda _: least >= 0)
        if self.kind == "doubly-stochastic":
            text = f"each row sums to 1 within {settings['mass_tolerance']:g}"
            self.claim("conservation", "stored", text, lambda _: self.conserves(turned))
        dtype, tolerance, depth = self.dtype, settings["tolerance"], settings["depth"]
        mass, safe = mass_bounds(self.held(dtype), dtype), self.report["safe_depth"]
        need(is_deepest(safe, lambda length: max(mass(length)), tolerance), "the safe depth differs")
        need(mixing["depth"] == (safe if depth is None else depth), "the products' depth differs")
        for key, value in zip(("mass", "gain"), mass(mixing["depth"])):
            close(mixing[key], value, f"the products' {key}")
        if depth is not None:
            text = f"after any {depth:,} commands in {dtype}, sum(x) has changed and sum(abs(x)) has grown by at most "
            refuted = self.report["verdict"] == "refuted"
            decide = self.beyond_reach if refuted and depth > safe else lambda _: depth <= safe or None
            self.claim("drift", "executed", f"{text}{tolerance:g} * sum(abs(x))", decide)

    def held(self, dtype: str) -> list[Matrix]:
        via, matrices = dtype if dtype == "float64" else "float32", [] if self.exact else self.stored
        return [[[rounded(rounded(x, via), dtype) for x in row] for row in m] for m in matrices]

    def sources(self, files: Sequence[Path]) -> None:
        contents = [path.read_bytes() for path in files]
        digests = [hashlib.sha256(data).hexdigest() for data in contents]
        need(digests == [source["sha256"] for source in self.report["inputs"]], "it is about other files")
        try:
            if any(self.settings[key] not in (None, False) for key in ("controller", "model", "logits", "axis")):
                raise Skipped
            arrays = (a for path, data in zip(files, contents) for a in arrays_in(path.name.lower(), data))
            text = "".join(f" {x + 0.0!r}" for array in arrays for x in array) + " "
        except Skipped:
            self.notes.append("the files match by SHA-256; this checker cannot read operators from them")
            return
        turned, place = self.settings["orientation"] == "row", 0
        for number, op in enumerate(self.stored, 1):
            rows = [inverse(op) if turned else op] if self.exact else zip(*op) if turned else op
            wanted = "".join(f" {x + 0.0!r}" for row in rows for x in row) + " "
            place = max(text.find(wanted, place, place + 2 * len(wanted)), 0) or text.find(wanted)
            need(place >= 0, f"operator {number} is not in them")

    def snap(self) -> bool:
        limit, n, within = Fraction(repr(self.settings["snap_tolerance"])), self.n, True
        for record, matrix in zip(self.report["operators"], self.stored):
            self.tick()
            images = record["images"]
            if self.kind == "signed":
                need(images[n:] == [(i + n) % (2 * n) for i in images[:n]] and max(images) < 2 * n, "the signs differ")
                signs, images = [1 - 2 * (i >= n) for i in images[:n]], [i % n for i in images[:n]]
                need(not self.exact or min(signs) > 0, "the signs differ")
                if not self.exact:
                    rows = enumerate(matrix)
                    matrix = [[x * signs[j] if images[j] == i else abs(x) for j, x in enumerate(r)] for i, r in rows]
            distinct = len(images) if self.kind == "function" else len(set(images))
            need(len(images) == distinct == n and set(images) <= set(range(n)), f"{record['name']} is malformed")
            if self.exact:
                merging = len(set(matrix)) < n and self.kind != "function"
                need(merging or (matrix, 0) == (images, record["leak"]), "the images differ")
                within &= matrix == images
                continue
            error: Any = [[abs(Fraction(x) - (images[j] == i)) for j, x in enumerate(matrix[i])] for i in range(n)]
            leak = Fraction(max(sum(line) for line in [*error, *zip(*error)]))
            close(record["leak"], float(leak), f"the leak of {record['name']}")
            largest = [column.index(max(column)) for column in zip(*matrix)]
            nearer = largest != images and (self.kind == "function" or len(set(largest)) == n)
            need(not nearer or any(matrix[i][j] < 1 - limit for j, i in enumerate(largest)), "a nearer one exists")
            if 2 * min(limit, leak) >= 1:
                raise Skipped("with a leak of 1/2 or more, it cannot tell which permutation is nearest")
            within &= leak <= limit
        return within

    def conserves(self, matrices: list[Any]) -> bool:
        limit = Fraction(repr(self.settings["mass_tolerance"]))
        sums = (sum(map(Fraction, column), Fraction(-1)) for matrix in matrices for column in zip(*matrix))
        return all(abs(excess) <= limit for excess in sums)

    def holds(self, text: str) -> bool | None:
        if not self.action:
            return None
        left, right = act(text, self.action)
        return (left == right) != ("!=" in TOKEN.findall(text))

    def structure(self) -> None:
        """What is kept, and orthogonality, follow from the form that the snap has checked."""
        if self.kind == "recurrent":
            return
        kept = "the length of x" if self.kind == "signed" else "sum(x)"
        self.claim("conservation", "exact", f"the snapped operators keep {kept} exactly", lambda _: True)
        if self.kind != "function":
            self.claim("orthogonality", "exact", "each snapped operator has P @ P.T = I", lambda _: True)
        pairs = list(combinations(self.perms.items(), 2)) if len(self.perms) <= 128 else []
        apart = [[a, b] for (a, p), (b, q) in pairs if then(p, q) != then(q, p)]
        if pairs:
            plain = re.compile("[A-Za-z][A-Za-z0-9_]*").fullmatch
            quoted = [[x if plain(x) else json.dumps(x, ensure_ascii=False) for x in pair] for pair in apart]
            text = ", ".join(map(" and ".join, quoted[:4])) + f" and {len(apart) - 4:,} more" * (len(apart) > 4)
            text += " do not commute" + "; every other pair does" * (len(apart) < len(pairs))
            text = text if apart else "all the operators commute"
            self.claim("commutation", "exact", text, lambda e: [w[:2] for w in e["not_commuting"]] == apart)
        known = dict(self.perms)
        for text in [c["statement"] for c in self.unmatched if c["kind"] == "derivation"]:
            name, equation = text.split(" = ", 1)
            value, stated = act(equation, known)
            known.setdefault(name, value)
            self.claim("derivation", "exact", text, lambda _, agree=known[name] == value == stated: agree)  # type: ignore[misc]

    def group(self) -> None:
        record, gens = self.report["group"], list(self.perms.values())
        if self.action and self.monoid:
            self.functions(self.report["monoid"], gens)
        if record is None:
            if self.action and not self.merges and not self.settings["relations_only"]:
                self.claim("order", "exact", "the generated group's order", lambda _: None)
            return
        need(self.action and not self.merges, "it gives a group where there is none")
        order = int(Decimal(record["order"]))
        shown = f"{order:,}" if order < 10**24 else f"about {Decimal(order):.3e}"

        def decide(evidence: dict[str, Any]) -> bool:
            need(evidence["order"] == record["order"], "its evidence gives another order")
            self.order = group_order(gens, self.tick)
            return self.order == order

        self.claim("order", "exact", f"the operators generate a group of order {shown}", decide)
        need(record["orbits"] == orbits(gens), "the orbits differ")
        with self.part("the group's name"):
            need(record["name"] is None or self.is_called(record["name"], order), "it is not that group")

    def functions(self, record: dict[str, Any], gens: list[Perm]) -> None:
        def closure(start: Perm) -> set[Perm]:
            found, queue = {start}, [start]
            for element in queue:
                self.tick()
                queue += (new := {then(element, gen) for gen in gens} - found)
                found |= new
            return found

        word, order = record["reset_word"], record["order"]
        need(record["is_group"] != self.merges, "whether the monoid is a group differs")
        if word is not None:
            text = "some word sends every slot to one slot"
            self.claim("reset", "exact", text, lambda e: e["word"] == word and len(set(act(word, self.perms)[0])) == 1)
        elif any(claim["statement"] == "whether some word resets the slots" for claim in self.unmatched):
            self.claim("reset", "exact", "whether some word resets the slots", lambda _: None)
        else:
            text = "no word sends every slot to one slot"
            self.claim("reset", "exact", text, lambda e: all(a != b for a, b in closure(tuple(e["slots"]))))
        if not self.merges:
            need(order == (self.report["group"] or {}).get("order"), "the monoid's order is not the group's")
        elif order is not None:
            text = f"the operators generate a monoid of order {int(order):,}"
            self.claim("order", "exact", text, lambda _: len(closure(tuple(range(len(gens[0]))))) == int(order))
        elif not self.settings["relations_only"]:
            self.claim("order", "exact", "the generated monoid's order", lambda _: None)

    def is_called(self, name: str, order: int) -> bool:
        gens, sizes = list(self.perms.values()), list(map(int, re.findall(r"\d+", name)))
        if name[0] in "SA":
            faithful = (group_order(on(o, gens), self.tick) == order for o in orbits(gens) if [len(o)] == sizes)
            return any(faithful) and order * (1 + (name[0] == "A")) == math.factorial(sizes[0])
        if name[0] == "D":
            chance, sample = random.Random(0), gens * 12
            for _ in range(200):
                sample.append(then(*chance.choices(sample[-24:], k=chance.randint(1, 2)), chance.choice(gens)))
            flips = [g for g in sample[::-1] if period(g) == 2][:40]
            return order == 2 * sizes[0] and any([period(then(a, b))] == sizes for a, b in combinations(flips, 2))
        same = tuple(range(len(gens[0])))
        return all(then(a, b) == then(b, a) for a, b in combinations(gens, 2)) and all(
            group_order([power(g, d, lambda *s: then(same, *s), None) for g in gens], self.tick)
            == math.prod(size // math.gcd(size, d) for size in sizes)
            for d in {1} | {d for size in sizes for d in range(2, min(size, self.n) + 1) if size % d == 0}
        ) and order == math.prod(sizes)  # fmt: skip

    def presents(self, evidence: dict[str, Any]) -> bool | None:
        names, relations = self.spec["generators"], self.spec["relations"]
        if not self.action or not all(map(self.holds, relations)):
            return False if self.action else None
        if self.order is None or self.monoid:
            raise Skipped("presented monoids are not covered" if self.monoid else "it rests on the order")
        need(set(names) <= set(self.action), "a generator is unbound")
        if self.spec["standard"]:
            standard = [inverse(inverse(tuple(row))) for row in self.spec["standard"]]
            both = [(*self.action[g], *(x + self.n for x in row)) for g, row in zip(names, standard, strict=True)]
            return self.order == group_order(standard, self.tick) == group_order(both, self.tick)
        if "word" in evidence:
            quotient, trivial = evidence["quotient"], evidence["word"] + " = 1"
            there = {g: inverse(inverse(tuple(row))) for g, row in quotient.get("images", {}).items()}
            need(len(set(map(len, there.values()))) <= 1, "its quotient is malformed")

            def holds_there(text: str) -> bool:
                if "images" in quotient:
                    return len(set(act(text, there))) == 1
                left, right = sides(text, lambda g: int(quotient["values"][g]), lambda *v: sum(v), lambda v: -v)
                return (left - right) % int(quotient["modulus"]) == 0

            need(all(map(holds_there, relations)), "its quotient breaks a relation")
            need(self.holds(trivial) and not holds_there(trivial), "its word is no witness")
            return False
        powers, gens, bound = roots(relations, names), set(range(0, 2 * len(names), 2)), 1
        for step in evidence["steps"]:
            words = [next(iter(roots([f"{word} = 1"], names).items())) for word in step["subgroup"]]
            subgroup = [root * times for root, times in words]
            last = step is evidence["steps"][-1]
            need(all(x & ~1 in gens for word in subgroup for x in word), "a step leaves its subgroup")
            need(len(subgroup) <= 1 if last else all(len(w) == 1 for w in subgroup), "a step is malformed")
            need(index_bound(gens, powers, subgroup, self.tick) == step["index"], "an index differs")
            gens, bound = {word[0] for word in subgroup}, bound * step["index"]
        squares = {root[0] for root, n in powers.items() if len(root) == 1 and n <= 2}
        size = math.prod(powers.get(root, 0) for root in merged(words, squares))
        need(size == int(evidence["last_order"]) and bound * size == self.order, "the bound is not the order")
        return True

    def floats(self) -> None:
        settings, record = self.settings, self.report["drift"]
        dtype, tolerance, depth, safe = self.dtype, settings["tolerance"], settings["depth"], self.report["safe_depth"]
        if self.merges or self.kind == "recurrent":
            self.unmatched = [claim for claim in self.unmatched if claim["kind"] not in ("drift", "robustness")]
            raise Skipped("the safe depth of merging or recurrent operators is not covered")
        need((record is None) == (safe is None) == (not self.action), "the safe depth is out of place")
        if record:
            stated = [record[key] for key in ("dtype", "tolerance", "safe_depth")]
            need(stated == [dtype, tolerance, safe], "the drift is for other settings")
            held = self.held(dtype)
            bound = self.drift_bound(held, dtype, record["bound"])
            need(is_deepest(safe, bound, tolerance), "the safe depth differs")
            if max(max(perm[: self.n]) for perm in self.perms.values()) < self.n:
                lost = mass_bounds(held, dtype)(safe)[0] if held else HUGE
                close(record["mass"], min(lost, self.n * bound(safe)), "the mass that can be lost")
            if record["run"] and record["run"]["broken_at"] is not None:
                with self.part("the worst run"):
                    self.replay(held, dtype, record["run"], tolerance)
        if depth is not None:
            text = f"after any {depth:,} commands in {dtype}, every slot is within "
            text += f"{tolerance:g} * max(abs(x)) of the exact result"
            broken = record and record["run"] and (record["run"]["broken_at"] or math.inf) <= depth
            truth = True if record and depth <= safe else False if broken else None
            self.claim("drift", "executed", text, lambda _: truth)
        if settings["interval_system"]:
            regular = len(orbits(list(self.perms.values()))) == 1 and self.order == self.n
            for text in ("intervals compose", "each point and interval lead to exactly one point"):
                self.claim("intervals", "exact", text, lambda _: regular if self.order else self.beyond_reach(_))
        if settings["command_noise"] is not None:
            text = f"a command off by up to {settings['command_noise']:g} leaves each column's largest entry in place"
            self.claim("robustness", "stored", text, self.beyond_reach)

    def beyond_reach(self, _: object) -> None:
        raise Skipped("the report does not hold enough to decide this")

    def drift_bound(self, held: list[Matrix], dtype: str, given: dict[str, Any]) -> Callable[[int], float]:
        """The bound on the error, by depth. docs/claims.md derives it."""
        tf32, n, (unit, under, growth) = dtype == "tf32", self.n, roundings(dtype)
        weights, rest_most, ones = [], 0.0, True
        for matrix, perm in zip(held, self.perms.values()):
            for j, (negative, i) in enumerate(divmod(image, n) for image in perm[:n]):
                main = matrix[i][j] * (1 - 2 * negative)
                others = [abs(x) for k, x in enumerate(matrix[i]) if k != j and x]
                small, z = math.fsum(others), len(others)
                rest = (small + min(small, z * under)) * (1 + growth(z))
                product = 0 if main == 1 else unit * abs(main) + under
                rounding = rest - small + product + min(growth(z) * (abs(main) + product + rest), rest)
                if tf32:
                    rounding = growth(z + 1) * (abs(main) + small) + (z + 1) * under
                weights.append((j, i, (abs(main - 1) + small + rounding) * UP))
                rest_most, ones = max(rest_most, rest), ones and main == 1
        step = ceiling = tf32 * (2**-10 + under)
        rate, heights = HUGE, given["potentials"] or [0.0] * n
        if rest_most or not ones:
            step, reach = max(w for _, _, w in weights), rest_most * (4 / unit + 2)
            rate = max(heights[j] + w - heights[i] for j, i, w in weights) + 2**-50 * (max(heights) + step)
            ceiling = 2 * reach if ones and reach < 0.5 and not tf32 else HUGE
        for key, value in {"step": step, "rate": rate, "ceiling": ceiling, "scale": 1}.items():
            close(given[key], value, f"the drift's {key}")

        def bound(depth: int) -> float:
            spent = (depth * rate + max(heights) - min(heights)) * UP
            return UP * min(compounded(step, depth), spent / (1 - spent) if spent < 0.99 else HUGE, ceiling)

        return bound

    def replay(self, held: list[Matrix], dtype: str, run: dict[str, Any], tolerance: float) -> None:
        state = truth = [rounded(x, dtype) for x in run["state"]]
        perms, limit = list(self.perms.values()), tolerance * max(map(abs, state))
        held = held or [[[float(j == i) for j in perm[: self.n]] for i in range(self.n)] for perm in perms]
        held, error = [[[cut(x, dtype) for x in row] for row in matrix] for matrix in held], 0.0
        for depth in range(run["broken_at"]):
            self.tick()
            need(error <= limit * (1 + 1e-4), "it breaks sooner")
            command, before = run["cycle"][depth % len(run["cycle"])], [cut(x, dtype) for x in state]
            state = [rounded(math.fsum(map(float.__mul__, row, before)), dtype) for row in held[command]]
            signed = truth + [-x for x in truth]
            truth = [signed[slot] for slot in inverse(perms[command])[: self.n]]
            error = max(abs(a - b) for a, b in zip(state, truth, strict=True))
        need(error > limit * (1 - 1e-9), "it does not break the tolerance")


def describe(check: Check) -> list[str]:
    lines = [f"does not hold: {text}" for text in check.wrong]
    lines += [f"not rechecked: {text}" for text in check.skipped] + [f"note: {text}" for text in check.notes]
    if check.status == 0:
        lines.append(f"confirmed: all {len(check.report['claims'])} claims; the verdict is {check.report['verdict']}")
    return [line if line.isprintable() else ascii(line) for line in lines]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--operators", type=Path, action="append", default=[], help="its input file")
    parser.add_argument("--max-seconds", type=float, default=300)
    given = parser.parse_args()
    try:
        check = Check(json.loads(given.report.read_bytes()), given.operators, given.max_seconds)
    except (OSError, ValueError, RecursionError) as error:
        parser.error(f"cannot read {given.report}: {error}")
    print(*describe(check), sep="\n")
    return check.status


if __name__ == "__main__":
    sys.exit(main())
