"""Learn P, L and R from pairs of chords, prove Lewin's axioms, and draw the dual of the Tonnetz."""

import networkx as nx
import numpy as np

import symverify

NOTES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]
CHORDS = [(root, (root + third) % 12, (root + 7) % 12) for third in (4, 3) for root in range(12)]
NAMES = NOTES + [note.lower() for note in NOTES]

# Two triads are neighbours when they share two notes. The interval between those names the move.
MOVE = {5: "P", 3: "L", 4: "R"}
pairs = []
for s, before in enumerate(CHORDS):
    for t, after in enumerate(CHORDS):
        if len(shared := sorted(set(before) & set(after))) == 2:
            gap = shared[1] - shared[0]
            pairs.append((s, MOVE[min(gap, 12 - gap)], t))

sources, moves, targets = zip(*pairs)
one_hot = np.eye(24)
examples = symverify.Examples.of(one_hot[list(sources)], moves, one_hot[list(targets)], names="PLR")
model = symverify.train(data=examples).model

report = symverify.assert_proved(model, "PLR", interval_system=True)
print(report)
assert (report.group.name, report.group.order) == ("D12", "24")

# The action is simply transitive, so an element is named by the chord that it makes of C major.
graph = symverify.cayley(model).graph
nx.set_node_attributes(
    graph, {n: NAMES[images[0]] for n, images in graph.nodes(data="images")}, "word"
)
symverify.save_graph(graph, "tonnetz-dual.png")
