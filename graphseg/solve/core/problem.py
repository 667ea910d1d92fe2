"""A cost on a graph, with the labels that are fixed: what every method is given.

A problem never changes, so whatever is derived from it is derived once. What several methods share
is a cached property here. What one method reads of it is a function marked `standard_form`.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._counts import counted
from graphseg.costs.algebra import Cost, Inequality, Operation
from graphseg.costs.canonical import NO_PAIRS, Canonical, canonicalise
from graphseg.costs.compile.energy import padded
from graphseg.costs.compile.formulas import Opaque
from graphseg.costs.compile.linear import LinearTerms, find_linear_terms
from graphseg.costs.compile.structure import enclose_outer
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.rounding import Exact, Interval, nearest
from graphseg.costs.numerics.summation import exact_sum
from graphseg.costs.partition.cost import Coupling, PartitionCost
from graphseg.graph.core import Graph, NodeSet
from graphseg.solve.core.features import Feature
from graphseg.solve.core.pairwise import PairwiseTerms
from graphseg.solve.core.parts import PartitionEvaluator
from graphseg.solve.core.summands import Summands

# The number of free nodes up to which every set may be tried: by default, and at most.
ENUMERATE_UP_TO = 22
MAX_ENUMERATED = 24
# Unary terms up to this size can be added up. A bound may take a larger finite one as this.
MAX_TERM = 1e290
_NO_TERMS = np.zeros((0, 0))

_Form = TypeVar("_Form")


class CostCore(NamedTuple):
    """A cost written as outer(core), where `outer` rises. `problem` minimises the core."""

    problem: "Problem"
    outer: Cost  # a canonical formula in one `Argument`

    def lower_bound(self, own_bound: float) -> float:
        """Return the least that the function can be, given a lower bound on the core's cost."""
        span = Interval(np.float64(own_bound), np.float64(np.inf))
        return float(enclose_outer(self.outer, span).low)


class _RankedSet(NamedTuple):
    """A set, and what it is compared by."""

    value: Exact
    size: int
    mask: Mask


@attrs.frozen(eq=False, slots=False, repr=False)
class Problem:
    """Give each node a label from 0, so that the cost is least.

    A set is two labels of which only 1 pays: it is not empty and, if `proper`, not the whole graph.
    So is a partition in two, whose set pays for both sides. In any other partition each part pays.
    Labels that fail a constraint of the cost are admitted, and cost +inf.

    Attributes
    ----------
    is_set : bool
        Whether a solution is a mask, as for `minimize` and most partitions in two.
    n_parts : int or None
        The number of labels. None leaves it to the cost.
    fixed : int array
        The label that each node must have, or -1, in the order of the graph's nodes. It holds the
        seeds, or 1 for `include` and 0 for `exclude`.
    unary : float array, (nodes, labels)
        What a node pays for each label. It is empty if there are no such terms.
    label_slacks : tuple of tuples of formulas
        For each label of a partition, what its part must keep from being negative. It is empty if
        there are no such limits. In two parts that are posed as a set, they are slacks of the set.
    pairwise : named tuple or None
        The `tails`, `heads` and `weights` of the edges that pay by a `table`, beside the cost. With
        these there are always unary terms, if only of 0.
    """

    canonical: Canonical  # what the set, or each part, pays and must meet
    fixed: Array
    proper: bool = True
    is_set: bool = True
    n_parts: int | None = 2
    unary: Floats = _NO_TERMS
    coupling: Coupling | None = None  # what the parts pay together, beyond their own costs
    enumerate_up_to: int = attrs.field(default=ENUMERATE_UP_TO)
    # How the call's cost was read for a partition. A derived problem leaves this as it is.
    reading: PartitionCost | None = None
    core: CostCore | None = None
    label_slacks: tuple[tuple[Cost, ...], ...] = ()
    pairwise: PairwiseTerms | None = None
    # The call's limits on each label, as they were written. A derived problem leaves these too.
    label_limits: tuple[tuple[Inequality, ...], ...] = ()

    @enumerate_up_to.validator
    def _check_enumeration(self, _: object, limit: int) -> None:
        if not 0 <= limit <= MAX_ENUMERATED:
            raise ValueError(f"enumerate_up_to must be from 0 to {MAX_ENUMERATED}, not {limit}")

    @classmethod
    def of_set(
        cls,
        cost: Cost,
        graph: Graph,
        include: NodeSet = (),
        exclude: NodeSet = (),
        proper: bool = True,
        enumerate_up_to: int = ENUMERATE_UP_TO,
    ) -> "Problem":
        """Check a user's arguments, and that they leave some set to choose."""
        inside = graph.mask(include)
        outside = graph.mask(exclude)
        both = inside & outside
        if both.any():
            raise ValueError(
                f"node {graph.nodes[int(both.argmax())]!r} is both included and excluded"
            )
        if graph.n_nodes < (2 if proper else 1):
            kind = "non-empty proper" if proper else "non-empty"
            raise ValueError(f"a graph of {counted(graph.n_nodes, 'node')} has no {kind} subset")
        if outside.all():
            raise ValueError("every node is excluded, which leaves only the empty set")
        if proper and inside.all():
            raise ValueError("every node is included, which leaves no proper subset")
        fixed = _as_fixed(inside, outside)
        return cls(canonicalise(cost, graph), fixed, proper, enumerate_up_to=enumerate_up_to)

    @classmethod
    def of_partition(
        cls,
        reading: PartitionCost,
        n_parts: int | None,
        fixed: Array,
        unary: Floats,
        enumerate_up_to: int = ENUMERATE_UP_TO,
        pairwise: PairwiseTerms | None = None,
    ) -> "Problem":
        """Pose a partition. One in two is posed as a set, so that it has the methods of sets."""
        assert pairwise is None or unary.size, "unary terms mark the labels as distinct"
        has_choice = (fixed < 0).any() and len(fixed) > 1
        if n_parts == 2 and not unary.size and has_choice:
            canonical = reading.on_two_parts()
            return cls(canonical, fixed, enumerate_up_to=enumerate_up_to, reading=reading)
        return cls(
            reading.each,
            fixed,
            proper=False,
            is_set=False,
            n_parts=n_parts,
            unary=unary,
            coupling=reading.coupling,
            enumerate_up_to=enumerate_up_to,
            reading=reading,
            label_slacks=reading.label_slacks,
            pairwise=pairwise,
        )

    def __getstate__(self) -> dict[str, Any]:
        # What was derived is quicker to derive again than to send to another process.
        return {field.name: getattr(self, field.name) for field in attrs.fields(Problem)}

    # What kind of problem it is.

    @property
    def graph(self) -> Graph:
        """The graph."""
        return self.canonical.graph

    @property
    def cost(self) -> Cost:
        """The cost as it was written, with its constraints."""
        return self.canonical.cost

    @functools.cached_property
    def features(self) -> Feature:
        """All the traits that a method or a checker must support, to be given this problem."""
        canonical = self.canonical
        table = [
            (Feature.SET, self.is_set),
            (Feature.PARTITION, not self.is_set),
            (Feature.SEEDS, not self.free.all()),
            (Feature.DIRECTED, self.graph.directed),
            (Feature.GROUPS, bool(canonical.groups)),
            (Feature.UNARY_TERMS, self.unary.size > 0),
            (Feature.COUPLING, self.coupling is not None),
            (Feature.BLACK_BOX, self.relaxed.is_opaque),
            (Feature.INEQUALITIES, bool(canonical.slacks)),
            (Feature.CONNECTIVITY, bool(canonical.connected)),
            (Feature.COUPLED_INEQUALITIES, bool(self.coupling and self.coupling.slacks)),
            (Feature.PAIRS, canonical.has_pairs),
            (Feature.MAXIMUM_OVER_PARTS, bool(self.coupling and any(self.coupling.is_maximum))),
            (Feature.LABEL_LIMITS, bool(self.label_slacks)),
            (Feature.PAIRWISE_TERMS, self.pairwise is not None),
        ]
        assert len(table) == len(Feature), "no method would decline a feature that has no row"
        return Feature(sum(feature.value for feature, is_present in table if is_present))

    @functools.cached_property
    def n_links(self) -> int:
        """The number of edges and of the groups' members, which work grows with."""
        return self.graph.n_edges + sum(len(groups.members) for groups in self.canonical.groups)

    @property
    def is_as_written(self) -> bool:
        """Whether the cost is taken on one set as it stands, and not read for a partition."""
        return self.reading is None

    @property
    def is_undirected(self) -> bool:
        """Whether every cut is one of an undirected graph, with no terms on groups."""
        return not (self.graph.directed or self.canonical.groups)

    @functools.cached_property
    def is_opaque(self) -> bool:
        """Whether part of the cost is no formula in cuts and masses, and can only be called."""
        if self.canonical.is_opaque:
            return True
        leaves = (leaf for term in self._coupled_terms for leaf in term.leaves())
        return any(isinstance(leaf, Opaque) for leaf in leaves)

    @property
    def may_be_empty(self) -> bool:
        """Whether a label may go unused. It then pays nothing, and meets every constraint."""
        return self.n_parts is None or self.unary.size > 0

    # The fixed nodes.

    @functools.cached_property
    def free(self) -> Mask:
        """The nodes whose labels are not fixed."""
        return self.fixed < 0

    @functools.cached_property
    def include(self) -> Mask:
        """The nodes that are fixed in a set."""
        return np.asarray(self.fixed == 1)

    @functools.cached_property
    def exclude(self) -> Mask:
        """The nodes that are fixed out of a set."""
        return np.asarray(self.fixed == 0)

    def with_fixed(self, terms: Floats | float) -> Floats:
        """Return the unary terms of a set, made infinite where a node has no choice."""
        unary = np.full(len(self.fixed), terms, float)
        unary[self.include] = -np.inf
        unary[self.exclude] = np.inf
        return unary

    def on_network(self, terms: Floats | float) -> Floats:
        """Return the same terms `with_fixed`, and 0 for each auxiliary node of the network."""
        return padded(self.with_fixed(terms), self.canonical.reducer.network)

    # The cost, in the forms that several methods share.

    @functools.cached_property
    def forms(self) -> dict[str, Any]:
        """What each `standard_form` has read of this problem."""
        return {}

    @functools.cached_property
    def linear(self) -> LinearTerms:
        """The cuts and masses in the objective, and then those in constraints and coupled sums."""
        return self.canonical.linear_terms_of(self._all_formulas)

    @functools.cached_property
    def linear_without_groups(self) -> LinearTerms:
        """The same for what is left of each sum without its terms on groups."""
        if not self.canonical.groups:
            return self.linear
        return find_linear_terms(self._all_formulas, self.canonical.reducer.without_groups)

    @functools.cached_property
    def is_one_cut_and_mass(self) -> bool:
        """Whether the cost depends on one cut and one mass, with no negative term."""
        linear = self.linear
        if self.is_opaque or len(linear.cuts) != 1 or len(linear.masses) != 1:
            return False
        return bool(linear.cuts[0].min() >= 0 and linear.masses[0].min() >= 0)

    @functools.cached_property
    def cut_weights(self) -> Floats | None:
        """The weights, if a partition's objective is just their sum between the parts."""
        objective = self.canonical.objective
        if self.is_set or self.coupling or self.pairwise:
            return None
        if not (self.is_undirected and isinstance(objective, Sum)):
            return None
        # Both parts at the ends of an edge pay for it.
        energy = self.canonical.reducer.energy_below(objective.times(2))
        return energy.cut if energy.is_a_cut else None

    @functools.cached_property
    def granularity(self) -> float:
        """A number of which the cost of every partition is a multiple, or 0 if none is known."""
        objective = self.canonical.objective
        if self.unary.size or self.cut_weights is None or not isinstance(objective, Sum):
            return 0.0
        # The weights were rounded down. They are exact if rounding them up gives the same.
        rounded_up = -self.canonical.reducer.energy_below(objective.times(-2)).cut
        if not np.array_equal(rounded_up, self.cut_weights):
            return 0.0
        return Summands(self.cut_weights).step

    def rounded_up(self, bound: Fraction) -> Fraction:
        """Raise a bound on a partition to the next multiple of the `granularity`."""
        if not self.granularity:
            return bound
        unit = Fraction(self.granularity)
        return math.ceil(bound / unit) * unit

    def terms_of(self, label: int) -> Floats:
        """Return what each node pays for a label, or less if that is too large to add up."""
        terms = self.unary[:, label]
        return np.where(terms < np.inf, np.minimum(terms, MAX_TERM), np.inf)

    @property
    def _coupled_terms(self) -> tuple[Cost, ...]:
        return self.coupling.terms if self.coupling else ()

    @property
    def _all_formulas(self) -> Cost:
        """One formula that has the leaves of them all. Its value means nothing."""
        joined = self.canonical.formula
        for term in itertools.chain(self._coupled_terms, *self.label_slacks):
            joined = Operation("+", (joined, term))
        return joined

    # Related problems.

    @property
    def innermost(self) -> "Problem":
        """The problem of the cost's core, or this one if it has none."""
        return self.core.problem if self.core else self

    @functools.cached_property
    def relaxed(self) -> "Problem":
        """The same problem without the constraints on a set or a part."""
        if not (self.canonical.is_constrained or self.label_slacks):
            return self
        return attrs.evolve(self, canonical=self.canonical.relaxed(), core=None, label_slacks=())

    def keeping(self, slacks: Sequence[int]) -> "Problem":
        """Return the problem with no constraint but the slacks at these positions."""
        coupling = self.coupling.without_slacks() if self.coupling else None
        canonical = self.canonical.keeping(slacks, coupling.terms if coupling else ())
        return attrs.evolve(
            self, canonical=canonical, coupling=coupling, core=None, label_slacks=()
        )

    def restricted(self, include: Mask, exclude: Mask) -> "Problem":
        """Return the problem of one set under this cost, with these nodes fixed.

        One part of a partition may hold neither of two nodes that are apart, so it loses those.
        """
        canonical = self.canonical
        if len(canonical.apart) and not self.is_set:
            canonical = attrs.evolve(canonical, apart=NO_PAIRS)
        return attrs.evolve(
            self,
            canonical=canonical,
            fixed=_as_fixed(include, exclude),
            is_set=True,
            n_parts=2,
            unary=_NO_TERMS,
            pairwise=None,
            core=None,
            label_slacks=(),
        )

    def canonical_of(self, label: int) -> Canonical:
        """Return what the part of one label pays and must meet."""
        if not self.label_slacks:
            return self.canonical
        return attrs.evolve(self.canonical, slacks=self.canonical.slacks + self.label_slacks[label])

    def one_part(self, proper: bool) -> "Problem":
        """Return a partition's problem of one part, without its seeds."""
        no_nodes = np.zeros(self.graph.n_nodes, bool)
        return attrs.evolve(self.restricted(no_nodes, no_nodes), proper=proper)

    # Solutions.

    def admits(self, labels: Array) -> bool:
        """Tell whether labels respect the fixed nodes, and leave no part empty that must not be."""
        if not self.free.all() and (labels != self.fixed)[~self.free].any():
            return False
        if self.is_set:
            return bool(labels.any()) and not (self.proper and labels.all())
        sizes = np.bincount(labels, minlength=self.n_parts or 0)
        if self.n_parts is not None and len(sizes) > self.n_parts:
            return False
        return bool(self.may_be_empty or sizes.all())

    def exact_value(self, labels: Array) -> Exact:
        """Return the cost of a mask, or of a partition's labels, as a fraction or +inf."""
        if self.is_set:
            return self.canonical.value(labels.astype(bool, copy=False))
        terms = self.unary[np.arange(len(labels)), labels] if self.unary.size else np.zeros(0)
        if np.isinf(terms).any():
            return math.inf
        parts = PartitionEvaluator.of(self.canonical, labels)
        if self.label_slacks:
            used = np.flatnonzero(np.bincount(labels)).tolist()
            if not parts.meet([self.label_slacks[label] for label in used]):
                return math.inf
        total = parts.cost(self.coupling)
        if self.pairwise is not None and total < math.inf:
            on_edges = self.pairwise.exact_value(labels)
            total = total + on_edges if on_edges < math.inf else math.inf
        return total + exact_sum(terms) if len(terms) and total < math.inf else total

    def value(self, labels: Array) -> float:
        """Return the cost of a mask, or of a partition's labels.

        Parameters
        ----------
        labels : ndarray
            For each node, whether it is in the set if `is_set`, and else its label from 0.

        Returns
        -------
        float
            The cost, or +inf if a constraint fails. `fixed` is not checked.
        """
        return nearest(self.exact_value(labels))

    def cheapest(self, *masks: Mask) -> Mask:
        """Return the cheapest admitted set of these and the extremes; of equals, the smallest."""
        ranked = [*self._ranked(filter(self.admits, masks)), *self._ranked_extremes]
        return min(ranked, key=lambda each: (each.value, each.size)).mask

    def extremes(self) -> tuple[Mask, Mask]:
        """Return a smallest and a largest admitted set."""
        smallest = self.include.copy()
        if not smallest.any():
            smallest[self.free.argmax()] = True
        largest = ~self.exclude
        if self.proper and largest.all():
            largest[self.free.argmax()] = False
        return smallest, largest

    @functools.cached_property
    def _ranked_extremes(self) -> list[_RankedSet]:
        return self._ranked(self.extremes())

    def _ranked(self, masks: Iterable[Mask]) -> list[_RankedSet]:
        distinct = {mask.tobytes(): mask for mask in masks}.values()
        return [
            _RankedSet(self.exact_value(mask), int(np.count_nonzero(mask)), mask)
            for mask in distinct
        ]

    def __repr__(self) -> str:
        wanted = "a set" if self.is_set else f"{self.n_parts or 'any number of'} parts"
        return f"Problem({self.cost}, {wanted} of {self.graph})"


def standard_form(read: Callable[[Problem], _Form]) -> Callable[[Problem], _Form]:
    """Mark a function that reads a method's form of a problem, so that each is read just once."""
    key = f"{read.__module__}.{read.__qualname__}"

    @functools.wraps(read)
    def cached(problem: Problem) -> _Form:
        if key not in problem.forms:
            problem.forms[key] = read(problem)
        form: _Form = problem.forms[key]
        return form

    return cached


def _as_fixed(include: Mask, exclude: Mask) -> Array:
    """Return 1 for an included node, 0 for an excluded one, and -1 for any other."""
    # Arithmetic on bytes is much faster than assigning through a mask.
    return 2 * include.view(np.int8) + exclude.view(np.int8) - 1
