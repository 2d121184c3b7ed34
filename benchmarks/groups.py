"""Orders, presentations, Cayley graphs and words, beside GAP, CayleyPy and SymPy."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from statistics import geometric_mean, mean

import numpy as np
import puzzles
from harness import DATA, Row, command, compared, gap, python_peer, timed

import symverify
from symverify.algebra.permutations import random_elements


def _stored(name: str) -> dict[str, list[int]]:
    return json.loads((DATA / f"{name}.json").read_text())


def orders(_: Path) -> Iterator[Row]:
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
    }
    ratios = []
    for name, rows in groups.items():
        images = np.array(rows)
        peer = gap(f"G := Group(List({(images + 1).tolist()}, PermList))", "Size(G)")
        yield (row := compared(f"order: {name}", lambda g=images: symverify.group_order(g), peer))
        ratios += [peer.seconds / row.seconds] if peer and peer.seconds > 0.01 else []
    large = np.array(puzzles.swaps(2000))
    yield compared("order: S2000 from swaps", lambda: symverify.group_order(large), None)
    if ratios:
        print(
            f"<!-- geometric mean over GAP's cases above 10 ms: {geometric_mean(ratios):.0f}x -->"
        )


def presentations(folder: Path) -> Iterator[Row]:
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
        peer = None if name in ("E8", "S100") else gap(setup, "Size(G)")

        def prove(action: object = action, presented: object = presented) -> int:
            report = symverify.verify(action, presented)
            return int(report.group.order) if report else 0

        yield compared(f"whole `verify`: {name}", prove, peer)
    for size in (10, 100):
        (path := folder / f"s{size}.json").write_text(json.dumps(puzzles.swaps(size)))
        yield command(f"`symverify verify`: S{size}", "verify", path, "-p", f"S{size}")
    yield command("`symverify verify`: E8", "verify", DATA / "e8.json", "-p", DATA / "e8.txt")


def cayley(folder: Path) -> Iterator[Row]:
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
        setup = (
            "from cayleypy import CayleyGraph, CayleyGraphDef\n"
            "from cayleypy.algo import bfs_bitmask, bfs_numpy\n"
            f"graph = CayleyGraph(CayleyGraphDef.create({rows}), device='cpu')"
        )
        tried = searches if len(rows) < 10 else {"bfs": searches["bfs"]}  # the others take minutes
        peers = [
            python_peer(
                f"CayleyPy `{search}`", setup, f"list(map(int, {call}))", 2 if len(rows) < 10 else 1
            )
            for search, call in tried.items()
        ]
        fastest = min(filter(None, peers), key=lambda peer: peer.seconds, default=None)
        yield compared(f"growth: {name}", lambda g=rows: symverify.cayley(g).growth, fastest)
    (path := folder / "pancakes.json").write_text(json.dumps(puzzles.pancakes(12)))
    yield command("`symverify cayley`: 12 pancakes", "cayley", path)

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


def words(_: Path) -> Iterator[Row]:
    cube = symverify.read_presentation("Rubik").standard
    targets = list(islice(random_elements(cube.images, Random(7)), 0, 1000, 50))
    lengths = [symverify.derive(cube, target, inverses=True).length for target in targets]
    seconds, _ = timed(lambda: symverify.derive(cube, targets[0], inverses=True))
    note = f"20 positions: mean {mean(lengths):.1f} quarter turns, at most {max(lengths)}"
    yield Row("`derive`: a random cube position", seconds, note=note)
