"""The cheapest few sets, and a forgery for each check of their bounds."""

import ast
import functools
import itertools
import pickle
from pathlib import Path

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import apart, cut, from_function, mass, ncut, size, together
from graphseg.solve import ranking, sparing
from graphseg.solve.certificate.branching import Branching
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.ranking.branches import Branches
from graphseg.solve.scheduler import Worker
from graphseg.solve.sparing import Reason, SparingTree

CLUB = gs.as_graph(nx.karate_club_graph())
SMALL = gs.as_graph(nx.connected_watts_strogatz_graph(18, 4, 0.3, seed=1))
PATH = nx.path_graph(6)


def only(*keys):
    return [method for method in gs.METHODS if method.key in keys]


def values(solutions):
    return [solution.value for solution in solutions]


def are_exact(solutions):
    return all(solution.guarantee is gs.Guarantee.EXACT for solution in solutions)


def test_the_cuts_of_a_cycle_tie_and_are_counted_once():
    listed = gs.n_best(cut(), nx.cycle_graph(7), 22)
    assert values(listed) == [2] * 21 + [4]
    assert all(2 * len(solution.nodes) < 7 for solution in listed)
    assert not listed[1].lower_bound > listed[0].value


@pytest.mark.parametrize(
    ("cost", "options", "expected"),
    [
        (cut(), {}, [1] * 5 + [2]),
        (cut(), {"proper": False}, [0] + [1] * 5),
        (cut(), {"include": [2], "exclude": [3]}, [1, 2, 2, 2, 2, 3]),
        (cut().subject_to(size() <= 4), {}, [1] * 6),
        (cut().subject_to(size() == 3), {}, [1, 2, 2, 3, 3, 3]),
        ((3 * cut() / size()).subject_to(size() == 3), {}, [1, 2, 2, 3, 3, 3]),
        (cut() + mass([0, 0, 0, 0, 0, 0.5]), {}, [1] * 5 + [1.5]),
    ],
)
def test_what_keeps_and_what_breaks_the_symmetry(cost, options, expected):
    assert values(gs.n_best(cost, PATH, 6, **options)) == expected


def test_a_tie_under_a_one_sided_cost_counts_twice():
    first, second = gs.n_best(cut() + abs(size() - 3) * size(), PATH, 2)
    assert (first.value, second.value) == (1, 1)
    assert first.nodes.isdisjoint(second.nodes)


@pytest.mark.parametrize(
    ("cost", "keys", "reason"),
    [
        (ncut(), ["hull"], Reason.CUT_BOUNDS),
        (ncut(), ["search", "lagrangian"], Priced),
        (cut() + mass(np.sin(np.arange(18)) * 4), ["ratio"], 0),
        (cut().subject_to(together([0, 9]), apart(1, 2)), [], Reason.BROKEN_PAIR),
    ],
)
def test_each_way_to_bound_a_branch_agrees_with_enumeration(cost, keys, reason):
    methods = only(*keys) or gs.METHODS
    listed = gs.n_best(cost, SMALL, 5, enumerate_up_to=4, methods=methods)
    assert values(listed) == values(gs.n_best(cost, SMALL, 5))
    assert are_exact(listed)
    proof = listed[-1].certificate
    assert reason in [*proof.reasons, *map(type, proof.certificates)]
    pickle.loads(pickle.dumps(listed[-1])).verify()


def test_the_list_is_short_if_few_sets_meet_the_constraints():
    listed = gs.n_best(cut().subject_to(size() == 1), CLUB, 50)
    assert values(listed) == sorted(CLUB.degrees)
    with pytest.raises(gs.InfeasibleError):
        gs.n_best(cut().subject_to(size() >= 40), CLUB, 2)


def test_a_short_list_that_is_not_proved_complete_has_a_warning():
    with pytest.warns(RuntimeWarning, match="more may exist"):
        gs.n_best(cut().subject_to(size() == 1), CLUB, 50, time_limit=0)


def test_a_function_is_listed_as_its_formula_is_but_with_no_proof():
    listed = gs.n_best(from_function(lambda graph, mask: gs.evaluate(ncut(), graph, mask)), PATH, 9)
    assert values(listed) == values(gs.n_best(ncut(), PATH, 9))
    assert {solution.guarantee for solution in listed} == {gs.Guarantee.HEURISTIC}


def test_a_function_is_called_only_on_sets_that_are_admitted():
    def spread(graph, mask):
        assert 0 < mask.sum() < len(mask)
        return min(mask.sum(), (~mask).sum())

    assert values(gs.n_best(from_function(spread), CLUB, 3)) == [1, 1, 1]


def test_with_no_time_the_list_is_full_and_claims_no_more_than_is_true():
    listed = gs.n_best(ncut(), CLUB, 4, time_limit=0, start=range(9))
    assert len({solution.nodes for solution in listed}) == 4
    assert values(listed) == sorted(values(listed))
    for hasty, true in zip(listed, ranked("club"), strict=True):
        assert hasty.lower_bound <= true.value <= hasty.value
        hasty.verify()


@pytest.mark.parametrize("n", [0, -1, 2.5, True])
def test_n_must_be_a_positive_integer(n):
    with pytest.raises(ValueError, match="n must be a positive integer"):
        gs.n_best(cut(), PATH, n)


@pytest.mark.parametrize(
    ("owner", "name", "n_calls"), [(Branches, "bound", 30), (Worker, "take_turn", 9)]
)
def test_ctrl_c_keeps_the_list_and_no_bound_of_a_branch(monkeypatch, owner, name, n_calls):
    original = getattr(owner, name)
    calls = itertools.count()

    def interrupted(*arguments):
        if next(calls) == n_calls:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    with pytest.raises(gs.Interrupted) as caught:
        gs.n_best(cut() + mass(np.sin(np.arange(34)) * 9), CLUB, 4, methods=only("ratio"))
    assert len(caught.value.result) == 4
    for solution in caught.value.result:
        solution.verify()


def test_nothing_takes_its_bound_for_one_on_all_sets():
    second = ranked("club")[1]
    assert "after 1 set" in repr(second)
    assert "but the 1 earlier" in second.proof
    with pytest.raises(gs.CertificateError, match="no certificate"):
        attrs.evolve(
            gs.minimize(ncut(), CLUB),
            mask=second.mask,
            value=second.value,
            lower_bound=second.value,
            certificate=second.certificate,
        ).verify()


# ---- Forgeries


@functools.cache
def ranked(name):
    problems = {
        "club": (ncut(), CLUB),
        "one-sided": (cut() / size(), PATH),
        "pairs": (cut().subject_to(apart(0, 5)), PATH),
    }
    return gs.n_best(*problems[name], 4)


def changed(name, **fields):
    return lambda: attrs.evolve(ranked(name)[-1], **fields)


def with_earlier(name, change):
    return lambda: changed(name, earlier=change(ranked(name)[-1]))()


def with_tree(name, **fields):
    return lambda: changed(name, certificate=ranked(name)[-1].certificate._replace(**fields))()


def at_the_root(name, reason):
    tree = SparingTree(None, Branching.of_root(), np.array([reason]), (), ())
    return changed(name, certificate=tree)


def with_a_cheaper_complement_hidden():
    first, second, *_ = gs.n_best(size() + mass([0.5, 0]), nx.path_graph(2), 3, proper=False)
    whole = {"mask": first.mask | second.mask, "value": 2.5, "lower_bound": 2.5}
    return attrs.evolve(second, counts_complements_once=True, **whole)


FORGERIES = {
    "above the ranked set's own cost": changed("club", lower_bound=1.0),
    "has no tree": changed("club", certificate=None),
    "no masks of this graph": changed("club", earlier=np.ones((1, 3), bool)),
    "barred or dearer": with_earlier("club", lambda x: np.eye(34, dtype=bool)[:3]),
    "listed twice": with_earlier("club", lambda x: np.vstack([x.earlier, ~x.mask])),
    "not known to be symmetric": with_tree("one-sided", anchor=0),
    "say nothing of such a problem": at_the_root("pairs", Reason.CUT_BOUNDS),
    "break no pair": at_the_root("pairs", Reason.BROKEN_PAIR),
    "too large to spare": at_the_root("club", Reason.ENUMERATION),
    "has no reason": at_the_root("club", Reason.SPLIT),
}


@pytest.mark.parametrize(
    ("fault", "forged"),
    [
        *FORGERIES.items(),
        ("costs less than the bound", with_earlier("club", lambda x: x.earlier[1:])),
        ("costs less than the bound", changed("club", counts_complements_once=False)),
        ("costs less than the bound", with_a_cheaper_complement_hidden),
        ("is not proved", with_tree("club", cut_bounds=())),
        ("is not the cost", changed("club", value=0.0)),
    ],
)
def test_a_forgery_is_refused(fault, forged):
    with pytest.raises(gs.CertificateError, match=fault):
        forged().verify()


def test_every_check_has_a_forgery():
    for path in Path(sparing.__file__), *Path(ranking.__file__).parent.glob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "require":
                assert any(fault in ast.unparse(call.args[1]) for fault in FORGERIES)
