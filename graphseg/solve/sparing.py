"""Check a bound on all sets but some, which are *spared*.

1. Every set lies in some leaf of a tree that fixes nodes. Given an anchor, which needs a symmetric
   cost, that is so of the set or of its complement. A set is then spared only if both are.
2. A leaf that has a certificate is a problem of its own, and the claim holds for all its sets.
3. The other leaves are cleared by the shared cut bounds, as those of the hull's tree are, or are
   enumerated, or break a pair of nodes that must be together or apart.
4. Only an enumerated leaf spares any sets. It is split until each of those is alone in its part.
"""

import enum
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.compile.structure import is_symmetric
from graphseg.solve.certificate.branching import Branching, Leaf, leaves, with_nodes_fixed
from graphseg.solve.certificate.claims import Certificate, check_claim, require
from graphseg.solve.core.pairs import contradictions
from graphseg.solve.core.problem import MAX_ENUMERATED, Problem
from graphseg.solve.methods.enumeration.check_sets import check_every_set
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.hull.form import SUPPORTS, CutBound, accepts
from graphseg.solve.parallel.sharing import check_leaves


class Reason(enum.IntEnum):
    """Why a claim holds in a branch that has no certificate of its own."""

    CUT_BOUNDS = -1
    ENUMERATION = -2
    BROKEN_PAIR = -3
    SPLIT = -4


class SparingTree(NamedTuple):
    """A tree whose splits fix a node out and in, with a reason for the claim at each leaf.

    It is no `Certificate`, on purpose: whatever asks for a bound on all sets refuses it.

    Attributes
    ----------
    anchor
        A node that the root fixes in the set, if each set stands for its complement too.
    reasons
        By the number of each branch, a `Reason` or else a position in `certificates`.
    cut_bounds, cuts, masses
        As in a `HullTree`.
    """

    anchor: int | None
    tree: Branching
    reasons: Array
    certificates: tuple[Certificate, ...]
    cut_bounds: tuple[CutBound, ...] = ()
    cuts: tuple[Floats, ...] = ()
    masses: tuple[Floats, ...] = ()

    def check_sparing(self, problem: Problem, spared: Mask, claim: float) -> None:
        """Confirm that no set costs less than a claim, unless it is one of the rows of `spared`."""
        if self.anchor is not None:
            require(is_symmetric_by_shape(problem), "the cost is not known to be symmetric")
            listed = {mask.tobytes() for mask in spared}
            spared = spared[[mask.all() or (~mask).tobytes() in listed for mask in spared]]
            problem = with_nodes_fixed(problem, [(self.anchor, 1)])

        self._check_by_cut_bounds(problem, claim)
        others = (leaf for leaf in leaves(self.tree) if not self._has_cut_bounds(leaf))
        check_leaves(_check_leaves, (problem, self, spared, claim), others)

    def _has_cut_bounds(self, leaf: Leaf) -> bool:
        return bool(self.reasons[leaf.number] == Reason.CUT_BOUNDS)

    def _check_by_cut_bounds(self, problem: Problem, claim: float) -> None:
        if not (self.reasons == Reason.CUT_BOUNDS).any():
            return
        has_the_form = problem.features in SUPPORTS and accepts(problem)
        require(has_the_form, "cut bounds say nothing of such a problem")
        hull = HullTree(None, self.tree, self.cut_bounds, self.cuts, self.masses)
        hull.check_at(filter(self._has_cut_bounds, leaves(self.tree)), problem, claim)


def _check_leaves(shared: tuple[Problem, SparingTree, Mask, float], some: Iterable[Leaf]) -> None:
    problem, proof, spared, claim = shared
    for number, path in some:
        at_leaf = with_nodes_fixed(problem, path)
        reason = proof.reasons[number]
        if reason == Reason.BROKEN_PAIR:
            require(any(contradictions(at_leaf)), "a leaf's fixed nodes break no pair")
        elif reason == Reason.ENUMERATION:
            require(at_leaf.free.sum() <= MAX_ENUMERATED, "a leaf is too large to spare any set")
            for part in _parts_without(spared, at_leaf):
                check_every_set(part, claim)
        else:
            require(reason in range(len(proof.certificates)), "a leaf has no reason")
            check_claim(at_leaf, claim, proof.certificates[reason])


def _parts_without(spared: Mask, problem: Problem) -> Iterator[Problem]:
    """Yield problems that between them have all the sets of one, but for the spared."""
    held = rows_in(problem, spared)
    if not len(held):
        yield problem
    elif problem.free.any():
        node = int(problem.free.argmax())
        for side in (0, 1):
            yield from _parts_without(held, with_nodes_fixed(problem, [(node, side)]))


def rows_in(branch: Problem, masks: Mask) -> Mask:
    """Return those of some sets that respect a branch's fixed nodes."""
    rows: Mask = masks[((masks == branch.include) | branch.free).all(axis=1)]
    return rows


def is_symmetric_by_shape(problem: Problem) -> bool:
    """Tell whether every proper set is sure to be admitted and to cost as its complement does."""
    return treats_the_sides_alike(problem) and is_symmetric(problem.canonical.formula)


def treats_the_sides_alike(problem: Problem) -> bool:
    """Tell whether there is no seed, and the complement must be connected just as the set must."""
    sides = {(each.attribute, each.complemented) for each in problem.canonical.connected}
    mirrored = {(attribute, not is_complement) for attribute, is_complement in sides}
    return bool(problem.free.all()) and sides == mirrored
