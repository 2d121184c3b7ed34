"""Orders, membership, presentations, Cayley graphs and words, beside GAP, CayleyPy and SymPy."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import geometric_mean, mean

import numpy as np
import puzzles
from harness import DATA, Peer, Row, compared, gap, python_peer, timed

import symverify
from symverify.algebra.permutations.images import random_elements

Rows = list[list[int]]

SYMPY_SECONDS = 5
CAYLEYPY = """
from cayleypy import CayleyGraph, CayleyGraphDef
from cayleypy.algo import bfs_bitmask, bfs_numpy
graph = CayleyGraph(CayleyGraphDef.create({}), device="cpu")
"""


def _stored(name: str) -> dict[str, list[int]]:
    return json.loads((DATA / f"{name}.json").read_text())


def _gap(rows: Rows, expression: str) -> Peer | None:
    return gap(f"G := Group(List({(np.array(rows) + 1).tolist()}, PermList))", expression)


def _sympy(rows: Rows, expression: str) -> Peer | None:
    """SymPy gets little time, since only the faster peer is shown."""
    setup = (
        "from sympy.combinatorics import Permutation, PermutationGroup\n"
        f"G = PermutationGroup(list(map(Permutation, {rows})))"
    )
    peer = python_peer("SymPy", setup, expression, seconds=SYMPY_SECONDS)
    return None if peer and peer.gave_up else peer


def _element(rows: Rows) -> list[int]:
    return next(random_elements(np.array(rows), Random(11))).tolist()


def orders(_: Path) -> Iterator[Row | str]:
    random = np.random.default_rng(1)
    groups = {
        "Rubik's cube": puzzles.cube(3),
        "megaminx": puzzles.megaminx(),
        "5x5x5": puzzles.cube(5),
        "7x7x7": puzzles.cube(7),
        "S16 wr S16": puzzles.wreath(16, 16),
        "S2 wr S60": puzzles.wreath(2, 60),
        "S30 from swaps": puzzles.swaps(30),
        "S100 from swaps": puzzles.swaps(100),
        "two random permutations of 200": [random.permutation(200).tolist() for _ in range(2)],
        "J1": list(_stored("j1").values()),
        "E8": list(_stored("e8").values()),
        "PSL(2,1009)": puzzles.projective_line(1009),
        "GL(10,2)": puzzles.linear_mod_2(10),
        "AGL(1,1009)": [[*range(1, 1009), 0], [11 * x % 1009 for x in range(1009)]],
        "D2000": puzzles.dihedral(2000),
        "M24": puzzles.mathieu_24(),
        "S30 on pairs": puzzles.on_subsets(30, 2),
        "binary tree of depth 8": puzzles.tree(8),
        "shuffles of 52 cards": puzzles.shuffles(52),
        "8x8 torus": puzzles.torus(8),
        "three signed permutations of 100": puzzles.signed(100),
    }
    ratios = []
    for name, rows in groups.items():
        peers = _gap(rows, "Size(G)"), _sympy(rows, "int(G.order())")
        yield (row := compared(name, partial(symverify.group_order, np.array(rows)), *peers))
        if row.peer and row.peer.seconds > 0.01:
            ratios.append(row.peer.seconds / row.cost.seconds)
    yield compared(
        "S2000 from swaps", partial(symverify.group_order, np.array(puzzles.swaps(2000)))
    )
    for slots in (300, 1_000):
        ends = np.array(puzzles.signed(slots))[:, :slots]
        matrices = np.vstack([np.eye(slots), -np.eye(slots)]).astype(np.float32)[ends]
        yield compared(
            f"three signed permutations of {slots:,}, by `verify`",
            lambda matrices=matrices: bool(symverify.verify(matrices, kind="signed")),
        )
    for degree in (6, 7):
        maps = dict(zip("abc", puzzles.all_functions(degree)))
        setup = f"M := Monoid(List({(np.array(list(maps.values())) + 1).tolist()}, Transformation))"
        yield compared(
            f"all functions on {degree} slots, by `verify`",
            lambda maps=maps: int(symverify.verify(maps, kind="function").monoid.order),
            gap(setup, "Size(M)"),
        )
    if ratios:
        yield f"The geometric mean over groups that take over 10 ms is {geometric_mean(ratios):.0f}x."


def membership(_: Path) -> Iterator[Row]:
    for name, rows in {
        "Rubik's cube": puzzles.cube(3),
        "4x4x4": puzzles.cube(4),
        "shuffles of 100 cards": puzzles.shuffles(100),
        "three signed permutations of 100": puzzles.signed(100),
        "D30000": puzzles.dihedral(30_000),
    }.items():
        target = _element(rows)
        yield compared(
            name,
            partial(symverify.is_member, np.array(rows), target),
            _gap(rows, f"PermList({[x + 1 for x in target]}) in G"),
            _sympy(rows, f"G.contains(Permutation({target}))"),
        )


def _presented_order(action: object, presented: object) -> int:
    report = symverify.verify(action, presented)
    return int(report.group.order) if report else 0


def presentations(_: Path) -> Iterator[Row]:
    for name in ("S8", "S9", "S10", "M11", "M12", "J1", "E8", "S100"):
        stored = name in ("J1", "E8")
        given = DATA / f"{name.lower()}.txt" if stored else name
        presented = symverify.read_presentation(given)
        action = _stored(name.lower()) if stored else presented.standard
        number = {generator: f"F.{i}" for i, generator in enumerate(presented.generators, 1)}
        text = ",".join(str(relation).removesuffix(" = 1") for relation in presented.relations)
        text = re.sub(r"[a-z]\w*", lambda found, n=number: n[found[0]], text)
        text = text.replace("[", "Comm(").replace("]", ")")
        setup = f"F := FreeGroup({len(number)});; G := F / [{text}]"
        peer = None if name in ("E8", "S100") else gap(setup, "Size(G)", seconds=200)

        yield compared(name, partial(_presented_order, action, presented), peer)
    for n in (12, 16, 20):
        far = ", ".join(f"(a*b^-{j}*a*b^{j})^2" for j in range(2, n // 2 + 1))
        text = f"<a, b | a^2, b^{n}, (a*b)^{n - 1}, (a*b^-1*a*b)^3, {far}>"
        rows = [[1, 0, *range(2, n)], [*range(1, n), 0]]
        yield compared(f"S{n} on a swap and a cycle", partial(_presented_order, rows, text))


def _beside(job: str, ours: partial, size: str, peer: Peer | None) -> Row:
    """For jobs with many right answers: the note gives the size of ours, then of the peer's."""
    cost, found = timed(ours)
    theirs = f"{peer.answer:,}" if peer and peer.answer else "none"
    shortest = ", the shortest" if getattr(found, "shortest", False) else ""
    note = f"{len(getattr(found, size)):,}{shortest}; GAP {theirs}"
    return Row(job, cost, peer and replace(peer, answer=None), note)


def discovery(_: Path) -> Iterator[Row]:
    relators = "RelatorsOfFpGroup(Image(IsomorphismFpGroupByGenerators(G, GeneratorsOfGroup(G))))"
    for name, rows in {
        "S8 by swaps": puzzles.swaps(8),
        "PSL(2,101)": puzzles.projective_line(101),
        "M24": puzzles.mathieu_24(),
        "4x4 torus": puzzles.torus(4),
        "Top Spin": puzzles.top_spin(20),
        "Rubik's cube": puzzles.cube(3),
    }.items():
        peer = _gap(rows, f"Length({relators})")
        yield _beside(name, partial(symverify.present, rows), "relations", peer)


def cayley(_: Path) -> Iterator[Row]:
    searches = {
        "bfs": "graph.bfs(max_layer_size_to_store=1).layer_sizes",
        "bfs_numpy": "bfs_numpy(graph)",
        "bfs_bitmask": "bfs_bitmask(graph)",
    }
    for name, rows in {
        "10 pancakes": puzzles.pancakes(10),
        "11 pancakes": puzzles.pancakes(11),
        "S10 by swaps": puzzles.swaps(10),
    }.items():
        setup = CAYLEYPY.format(rows)
        tried = searches if len(rows) < 10 else {"bfs": searches["bfs"]}  # the others take minutes
        peers = [
            python_peer(
                f"CayleyPy `{search}`",
                setup,
                f"list(map(int, {call}))",
                2 if len(rows) < 10 else 1,
                seconds=100,
            )
            for search, call in tried.items()
        ]
        yield compared(f"growth: {name}", lambda g=rows: symverify.cayley(g).growth, *peers)
    for name, rows in {
        "shuffles of 14 cards": puzzles.shuffles(14),
        "PSL(2,101)": puzzles.projective_line(101),
    }.items():
        setup = CAYLEYPY.format(rows + np.argsort(rows).tolist())
        yield compared(
            f"growth: {name}",
            lambda g=rows: symverify.cayley(g, inverses=True).growth,
            _gap(rows, "GrowthFunctionOfGroup(G)"),
            python_peer("CayleyPy `bfs`", setup, f"list(map(int, {searches['bfs']}))", 2),
        )
    for name, lengths in {
        "a cycle of 6,000": [6_000],
        "a cycle of 60,000": [60_000],
        "Z1001000, from cycles of 1,000 and 1,001": [1_000, 1_001],
    }.items():
        cycles = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
        turn = np.concatenate([np.roll(cycle, 1) for cycle in cycles])[None]
        yield compared(f"growth: {name}", lambda g=turn: symverify.cayley(g, inverses=True).growth)

    setup = f"""
import networkx as nx
from sympy.combinatorics import Permutation, PermutationGroup
def build():
    moves, graph = [Permutation(row) for row in {puzzles.swaps(8)}], nx.MultiDiGraph()
    for element in PermutationGroup(moves).generate():
        for name, move in enumerate(moves):
            graph.add_edge(tuple(element.array_form), tuple((element * move).array_form), name)
    return len(graph)"""
    peer = python_peer("SymPy loop", setup, "build()", repeats=2)
    yield compared(
        "networkx graph: S8", lambda: len(symverify.cayley(puzzles.swaps(8)).graph), peer
    )


def words(_: Path) -> Iterator[Row | str]:
    for name, rows in {
        "PSL(2,101)": puzzles.projective_line(101),
        "M24": puzzles.mathieu_24(),
        "2x2x2": puzzles.cube(2),
        "Rubik's cube": puzzles.cube(3),
        "4x4x4": puzzles.cube(4),
        "Top Spin": puzzles.top_spin(20),
        "S30 by swaps": puzzles.swaps(30),
    }.items():
        target = _element(rows)
        word = f"PreImagesRepresentative(EpimorphismFromFreeGroup(G), PermList({[x + 1 for x in target]}))"
        ours = partial(symverify.derive, rows, target, inverses=True)
        yield _beside(name, ours, "word", _gap(rows, f"Length({word})"))
    cube = symverify.read_presentation("Rubik").standard
    targets = islice(random_elements(cube.images, Random(7)), 0, 1000, 50)
    lengths = [symverify.derive(cube, target, inverses=True).length for target in targets]
    yield f"20 cube positions take {mean(lengths):.1f} quarter turns on average, and at most {max(lengths)}."
