"""Jobs keep to their budgets. Time is counted in ticks or on a fake clock, and memory is traced."""

import tracemalloc
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import S4, distances, follow, matrices, verdict

import symverify
from symverify import budget, verify
from symverify.algebra import monoids
from symverify.algebra.permutations import chain
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Product
from symverify.budget import Allowance, Budget, Meter
from symverify.errors import OutOfBudget
from symverify.numerics.formats import FORMATS
from symverify.numerics.sums import exact_sums
from symverify.render import html, markdown
from symverify.solver.smt import Prover
from symverify.subjects.permutations.drift import worst_run
from symverify.subjects.permutations.equations import Equations


def traced(job):
    """What `job` returns, and the most megabytes that it held once its libraries were loaded."""
    job()
    tracemalloc.start()
    try:
        return job(), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves by `step` at each tick, and by nothing else."""
    state, tick = SimpleNamespace(now=0.0, step=0.0, doing=[]), Meter.tick

    def counted(meter, doing):
        state.now += state.step
        state.doing.append(doing)
        tick(meter, doing)

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: state.now))
    monkeypatch.setattr(Meter, "tick", counted)
    return state


def shift(slots):
    return np.roll(np.arange(slots), 1)


def dihedral(slots):
    return [shift(slots).tolist(), (-np.arange(slots) % slots).tolist()]


def test_the_worst_run_of_a_long_cycle_holds_no_stack_of_matrices():
    stored = matrices([shift(400)], 2e-4)
    report, megabytes = traced(lambda: verify(stored))
    assert report.verdict == "proved"
    assert report.drift.run.curve
    assert megabytes < 30


def test_a_search_that_does_not_fit_leaves_a_note_and_the_proofs():
    stored = matrices([np.roll(np.arange(64), i) for i in range(100)], 1e-3)
    report = verify(stored, max_megabytes=3)
    assert report.verdict == "proved"
    assert report.drift.run is None
    assert report.safe_depth == verify(stored).safe_depth
    assert any(note.startswith("The search for a worst run was skipped") for note in report.notes)


def test_what_is_optional_comes_after_every_proof(clock):
    stored, clock.step = matrices(S4, 1e-3), 1
    verify(stored, "S4", max_seconds=1e6)
    optional = ("naming", "rounding", "searching for the worst")
    needed = min(i for i, doing in enumerate(clock.doing) if doing.startswith(optional))
    report = verify(stored, "S4", max_seconds=needed)
    assert report.verdict == "proved"
    assert len(report.notes) >= 2


@pytest.mark.parametrize("kind", ["permutation", "signed", "function"])
def test_one_row_finds_a_failure_where_whole_products_cost_too_much(kind, monkeypatch):
    random = np.random.default_rng(0)
    rows = [random.permutation(60) // (2 if kind == "function" else 1) for _ in "ab"]
    stored = matrices(rows, 1e-3 if kind != "function" else 1e-4)
    if kind == "signed":
        stored *= random.choice([-1, 1], (2, 1, 60))
    whole = verify(stored, kind=kind, max_seconds=5, max_megabytes=16).drift.run
    monkeypatch.setattr(worst_run, "_CHEAP_PRODUCTS", 0)
    monkeypatch.setattr(worst_run, "_error_matrix", None)
    single = verify(stored, kind=kind, max_seconds=5, max_megabytes=16).drift.run
    assert single.curve[-1][1] > 0.5 * whole.curve[-1][1] > 0


@pytest.mark.parametrize("kind", ["function", "stochastic", "doubly-stochastic"])
def test_image_lists_need_no_matrices(kind):
    halving = [(np.arange(3_000) // 2).tolist()]
    report, megabytes = traced(lambda: verify(halving, kind=kind))
    assert report.verdict == ("refuted" if kind == "doubly-stochastic" else "proved")
    assert megabytes < 10


@pytest.mark.parametrize("kind", ["function", "stochastic", "doubly-stochastic"])
@pytest.mark.parametrize("dtype", ["float32", "tf32", "bfloat16"])
def test_image_lists_have_the_bounds_of_their_matrices(kind, dtype):
    rows = [[0, 0, 0, 2], [1, 2, 3, 0]]
    lists, dense = (verify(given, kind=kind, dtype=dtype) for given in (rows, matrices(rows)))
    figures = {"safe_depth", "drift", "mixing"}
    assert lists.model_dump(include=figures) == dense.model_dump(include=figures)
    assert lists.verdict == dense.verdict


def test_overlapping_sets_of_slots_are_not_listed_again_and_again():
    countdown = Action(("a",), np.maximum(np.arange(2_000) - 1, 0)[None])
    sizes = [len(table) for (table,) in Equations(countdown, Prover(Meter())).orbit_tables(["a"])]
    assert max(sizes) == 2_000
    assert sum(sizes) < 12_000


def test_a_relation_that_fails_only_in_the_last_set_is_refuted():
    countdown = np.maximum(np.arange(200) - 1, 0)
    other = [*countdown[:-1].tolist(), 0]
    report = verify(
        {"a": countdown.tolist(), "b": other}, kind="function", claims=["a = b"], max_megabytes=8
    )
    assert report.claims_of("equation")[0].evidence == {"slot": 199}


@given(st.lists(st.lists(st.integers(0, 4), min_size=5, max_size=5), min_size=1, max_size=3))
def test_a_reset_is_decided_without_the_table_of_pairs(rows):
    elements = distances(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(monoids, "_TABLED_SLOTS", 0)
        found = monoids.reset_word(np.array(rows), Meter())
    if isinstance(found, tuple):
        assert all(element[found[0]] != element[found[1]] for element in elements)
    else:
        assert len(set(follow(map(str, found), {str(i): row for i, row in enumerate(rows)}))) == 1


def test_work_in_blocks_gives_what_work_at_once_does(monkeypatch):
    stored = matrices([*S4, *S4[::-1]], 1e-3, dtype=float)
    stored[4, 0, 2] += 1e-4

    def findings():
        reports = [
            verify(stored, kind=kind, dtype="float16")
            for kind in ("permutation", "function", "doubly-stochastic")
        ]
        return [r.model_dump(exclude={"times"}) for r in reports]

    whole = findings()
    for module in ("budget", "numerics.sums", "numerics.formats"):
        monkeypatch.setattr(f"symverify.{module}.BLOCK_ENTRIES", 3)
    assert findings() == whole
    sums = exact_sums(stored, 1, Meter())
    assert sums[4, 2] == sum(map(Fraction, stored[4, :, 2]))
    assert FORMATS["bfloat16"].rounded(stored.mT)[4, 2, 0] == FORMATS["bfloat16"].rounded(
        stored[4, 0, 2:3]
    )


def test_a_snap_that_does_not_fit_stops_the_job(clock):
    stored = matrices([shift(300)], 1e-4)
    with pytest.raises(OutOfBudget, match="snapping the operators needs more"):
        verify(stored, max_megabytes=1)
    clock.step = 1
    with pytest.raises(OutOfBudget, match="snapping"):
        symverify.group_order(stored, max_seconds=0.5)


def test_a_large_blurred_matrix_is_refuted_without_an_assignment(clock, monkeypatch):
    monkeypatch.setattr("symverify.subjects.permutations.nearest.best_assignment", None)
    blurred = np.outer(np.arange(300), np.arange(300))[None] / 1e5
    assert verdict(verify(blurred, max_seconds=0.01), "snap") == "refuted"
    assert verdict(verify(blurred, max_seconds=0.01, snap_tolerance=1e3), "snap") == "unknown"


def test_a_long_word_is_evaluated_in_little_memory_and_can_be_stopped(clock):
    action, word = Action(("a",), shift(2_000)[None]), Product((Power("a", 2),) * 3_001)
    images, megabytes = traced(lambda: action.evaluate(word))
    assert images.tolist() == np.roll(np.arange(2_000), 6_002).tolist()
    assert megabytes < 2
    clock.step = 1
    with pytest.raises(OutOfBudget):
        action.evaluate(word, Meter(Budget(seconds=10)))


def test_relators_that_are_too_long_together_are_not_spelt_out():
    text = f"<a, b | {', '.join(f'a^{50_000 + 5 * i}*b*a^5*b' for i in range(40))}>"
    report, megabytes = traced(lambda: verify(dihedral(5), text, max_megabytes=8))
    assert (verdict(report, "relation"), verdict(report, "presents")) == ("proved", "unknown")
    assert megabytes < 8


def test_more_relations_than_a_report_can_hold_stop_the_job():
    with pytest.raises(OutOfBudget, match="reporting on 1,225 relations"):
        verify(symverify.read_presentation("S50").standard.images, "S50", max_megabytes=1)


def test_mixers_keep_their_claims_where_their_bound_does_not_fit():
    report = verify(matrices([shift(300)]), kind="stochastic", depth=4, max_megabytes=1)
    assert [claim.verdict for claim in report.claims] == ["proved", "proved", "unknown"]
    assert report.safe_depth is None
    assert report.notes[0].startswith("The safe depth was skipped")


def test_a_query_that_z3_could_not_hold_is_not_written():
    report = verify(dihedral(3_000), "D3000", max_megabytes=2)
    assert verdict(report, "relation") == "unknown"
    assert "max_megabytes" in report.claims_of("relation")[0].detail


def test_an_orbit_is_closed_in_slices(monkeypatch):
    monkeypatch.setattr(chain, "_SLICE_STEPS", 100)
    assert (
        symverify.group_order([shift(101).tolist(), (np.arange(101) * 2 % 101).tolist()]) == 10_100
    )


def test_an_allowance_counts_only_the_time_that_is_used(clock):
    allowance = Allowance(Meter(Budget(seconds=10)))
    for left in (7, 4):
        clock.now += 100
        with allowance.running(), allowance.running() as meter:
            clock.now += 3
            assert meter.seconds_left == left


def whole_cayley(path, **options):
    found = symverify.cayley(S4, **options)
    assert found.diameter == 6
    found.save(path / "graph.dot")
    found.save(path / "graph.svg", schreier=True)


@pytest.mark.parametrize(
    "job",
    [
        whole_cayley,
        lambda _, **options: symverify.derive(S4, "(1,4)", **options),
        lambda _, **options: symverify.present(S4, **options),
    ],
    ids=["cayley", "derive", "present"],
)
def test_the_parts_of_a_job_share_one_budget(job, clock, tmp_path):
    clock.step = 1
    job(tmp_path, max_seconds=1e6)
    with pytest.raises(OutOfBudget):
        job(tmp_path, max_seconds=0.8 * clock.now)


def test_a_graph_or_a_drawing_that_would_not_fit_is_not_begun(clock, tmp_path):
    with pytest.raises(OutOfBudget, match="building the graph"):
        _ = symverify.cayley(["(1,2)", "(1,2,3,4,5,6,7)"], max_megabytes=4).graph
    with pytest.raises(OutOfBudget, match="would outlast"):
        symverify.cayley(dihedral(1_000), max_seconds=0.1).save(tmp_path / "g.svg", schreier=True)
    assert not list(tmp_path.iterdir())


def test_equivariance_tells_apart_spreads_that_round_alike():
    weights = np.diag([1.0, 0.0, 1.0, -1e-30, 1.0, 1e-30])
    report = symverify.prove_equivariance(weights, ["(1,2)(3,4)(5,6)"], tolerance=1)
    assert report.verdict == "refuted"
    assert {report.claims[0].evidence[key] for key in ("row", "column")} == {2, 3}


def test_figures_keep_to_the_reports_budget():
    report = verify([shift(10).tolist(), [1, 0, *range(2, 10)]], max_megabytes=1)
    page = html.render(report.page())
    assert "The plot of the growth was skipped" in page
    assert "The most is" in html.render(verify(dihedral(300)).page())


def test_figures_stop_when_their_time_is_up(clock):
    report = verify(matrices(S4, 1e-3), max_seconds=4)
    clock.step = 1
    page = html.render(report.page())
    assert "The Cayley graph was skipped: a report&#39;s figures get 2 s" in page
    assert page.count("<img") == 4


def test_pages_stay_small():
    many = verify([np.roll(np.arange(12), i).tolist() for i in range(2_000)])
    noisy = verify(np.random.default_rng(0).random((8, 128, 128)) ** 8)
    for report in (many, noisy):
        assert len(html.render(report.page())) < 1_200_000
        assert len(markdown.render(report.page())) < 100_000
    assert "1,800 more rows" in markdown.render(many.page())


def test_the_layout_gives_scipy_no_wide_sparse_indices(monkeypatch):
    """SciPy 1.14 takes only 32-bit ones."""
    from scipy.sparse import csgraph

    shortest_path, calls = csgraph.shortest_path, []

    def strict(graph, **options):
        calls.append(getattr(graph, "indices", np.zeros(0, np.int32)).dtype)
        return shortest_path(graph, **options)

    monkeypatch.setattr(csgraph, "shortest_path", strict)
    html.render(verify(S4).page())
    assert calls == [np.int32]
