from dataclasses import replace

import pytest
import torch
from sample_modules import Formula

from symverify.budget import Meter
from symverify.checker.graph_ranges import Ranges
from symverify.checker.graph_reading import read_graph
from symverify.graph.balances import weighted_total
from symverify.graph.capture.calls import capture
from symverify.graph.documents import written
from symverify.graph.lowering import lower


@pytest.mark.parametrize("copies", [1, 2])
def test_shares_of_a_sum_over_copies_do_not_sum_to_one(copies):
    def shares(_, z):
        parts = z[:1, 0].exp()
        return parts / parts.expand(copies, 3).sum((0, 1), keepdim=True)

    example = (torch.ones(1, 3),)
    (graph,) = capture(
        Formula(shares), example, Meter(), question=weighted_total(None), gradients=False
    )
    document = written(lower(replace(graph, carried=graph.outputs), exact=True))
    (value,) = read_graph(document, computed=False).carried
    assert bool(Ranges([value], lambda: None).simplex(value)) == (copies == 1)
