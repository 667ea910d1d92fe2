"""Certificates that carry a bound over from another problem, which has a certificate of its own.

They ask nothing of the problem themselves, so they support whatever that one does.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.certificate.claims import Certificate, check_bound, check_claim, require
from graphseg.solve.core.contraction import contract
from graphseg.solve.core.features import Feature
from graphseg.solve.core.maxima import averaged
from graphseg.solve.core.pairs import classes_of
from graphseg.solve.core.problem import Problem

_EVERY_FEATURE = ~Feature(0)


class OuterFunction(NamedTuple):
    """The cost is a rising function of its core, which is at least `bound`."""

    bound: float
    certificate: Certificate

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return _EVERY_FEATURE

    def check(self, problem: Problem, claim: float) -> None:
        """Check the function at the core's bound, and then that bound."""
        require(problem.core is not None, "the cost is no function of a simpler one")
        assert problem.core is not None
        lower_bound = problem.core.lower_bound(self.bound)
        require(lower_bound >= claim, "the bound on the core does not carry over")
        check_bound(problem.core.problem, self.bound, self.certificate)


class Relaxation(NamedTuple):
    """The bound holds even with no constraint but the slacks at these positions."""

    slacks: tuple[int, ...]
    certificate: Certificate

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return _EVERY_FEATURE

    def check(self, problem: Problem, claim: float) -> None:
        """Check the claim for the relaxed problem."""
        check_claim(problem.keeping(self.slacks), claim, self.certificate)


class Contraction(NamedTuple):
    """The bound holds once the nodes that have one parent are merged, since they are together."""

    parent: Array
    certificate: Certificate

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return _EVERY_FEATURE

    def check(self, problem: Problem, claim: float) -> None:
        """Check that each parent's nodes must be together, and the claim for the contraction."""
        parent = self.parent
        is_a_numbering = parent.shape == problem.fixed.shape and np.bincount(parent).all()
        require(is_a_numbering, "the parents do not number the merged nodes")
        class_of_parent = np.empty(len(parent), np.int64)
        class_of_parent[parent] = classes_of(problem)
        are_together = np.array_equal(class_of_parent[parent], classes_of(problem))
        require(are_together, "some merged nodes need not be together")
        check_claim(contract(problem, parent), claim, self.certificate)


class Averaging(NamedTuple):
    """The bound holds even with the mean over the parts in place of each maximum."""

    certificate: Certificate

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return _EVERY_FEATURE

    def check(self, problem: Problem, claim: float) -> None:
        """Check the claim for the problem with means."""
        with_means = averaged(problem)
        require(with_means is not None, "the cost is no sum of maxima over a known number of parts")
        assert with_means is not None
        check_claim(with_means, claim, self.certificate)
