"""From the branches that have proofs of their own to a certificate for all sets."""

import math
from typing import NamedTuple

import numpy as np

from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.hull.form import CutBound
from graphseg.solve.sparing import Reason, SparingTree


class Proof(NamedTuple):
    """A bound on the sets of one branch. Enumeration leaves out those that it has offered."""

    bound: float
    reason: Reason | Certificate


class Cover(NamedTuple):
    """A tree that need not be finished, and the `proofs` of some branches, by their numbers."""

    anchor: int | None
    tree: Branching
    proofs: dict[int, Proof]
    cut_bounds: tuple[CutBound, ...] = ()

    def bound(self) -> float:
        """Return the root's bound. A branch has its own, or else the lower of its two halves'."""
        bounds = np.full(2 * len(self.tree.parents) + 1, -math.inf)
        for number, proof in self.proofs.items():
            bounds[number] = proof.bound
        for split, parent in reversed(list(enumerate(self.tree.parents.tolist()))):
            bounds[parent] = max(bounds[parent], min(bounds[2 * split + 1], bounds[2 * split + 2]))
        return float(bounds[ROOT])

    def proving(self, problem: Problem, bound: float) -> SparingTree:
        """Return the tree, cut back to the first branches whose own proofs reach a bound."""
        split_of = {parent: split for split, parent in enumerate(self.tree.parents.tolist())}
        parents: list[int] = []
        decisions: list[int] = []
        reasons: list[int] = []
        certificates: list[Certificate] = []
        kept = [ROOT]  # breadth first, so that a branch's place here is its new number
        for place, number in enumerate(kept):
            proof = self.proofs.get(number)
            if proof is None or proof.bound < bound:
                split = split_of[number]
                parents.append(place)
                decisions.append(self.tree.decisions[split])
                reasons.append(Reason.SPLIT)
                kept += [2 * split + 1, 2 * split + 2]
            elif isinstance(proof.reason, Reason):
                reasons.append(proof.reason)
            else:
                reasons.append(len(certificates))
                certificates.append(proof.reason)
        tree = SparingTree(
            anchor=self.anchor,
            tree=Branching(np.array(parents, np.int64), np.array(decisions, np.int64)),
            reasons=np.array(reasons, np.int64),
            certificates=tuple(certificates),
        )
        if Reason.CUT_BOUNDS not in reasons:
            return tree
        cuts, masses = tuple(problem.linear.cuts), tuple(problem.linear.masses)
        return tree._replace(cut_bounds=self.cut_bounds, cuts=cuts, masses=masses)
