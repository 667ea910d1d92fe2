"""Terms on groups of nodes: a weight, times a function of how many of a group's nodes are in S."""

import copy
import functools
import itertools
from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Floats, Mask, frozen
from graphseg.graph.weights import as_numbers

CountFunction: TypeAlias = Callable[[Array, Array], ArrayLike]

INCIDENCE_MATRIX = (
    "this may be an incidence matrix, but each group must list its nodes; if a row marks a group, "
    "pass [row.nonzero()[-1] for row in matrix], and if it lists one, pass sets"
)


@attrs.frozen(repr=False, slots=False)
class Groups:
    """Groups of nodes, and what each adds for each number of its members in S.

    Build them with `Groups.of`, and give them to a `Form`.

    Parameters
    ----------
    starts, members : int array
        Group g holds the nodes at the positions ``members[starts[g]:starts[g + 1]]``.
    terms : float array
        For one group after another, what it adds with 0, 1, ... and all of its members in S.

    Raises
    ------
    ValueError
        If the arrays do not fit each other, a group is empty or lists a member twice, or a
        position is negative.
    """

    starts: Array = attrs.field(converter=frozen, eq=np.ndarray.tobytes)
    members: Array = attrs.field(converter=frozen, eq=np.ndarray.tobytes)
    terms: Floats = attrs.field(converter=frozen, eq=np.ndarray.tobytes)

    def __attrs_post_init__(self) -> None:
        _check_positions(self.members)
        starts = self.starts
        n_members = len(self.members)
        is_list = starts.ndim == 1 and starts.size > 0 and starts.dtype.kind == "i"
        if not (is_list and starts[0] == 0 and starts[-1] == n_members):
            raise ValueError(f"starts must be integers that run from 0 to the {n_members} members")
        _check_sizes(self.sizes)
        keys = _membership_keys(self.owners, self.members)
        if not np.diff(np.sort(keys, kind="stable")).all():
            raise ValueError("a group lists a member twice; Groups.of counts it once")
        self._check_terms()

    def _check_terms(self) -> None:
        n_terms = len(self.members) + len(self.sizes)
        if self.terms.shape != (n_terms,):
            raise ValueError(f"these groups need {n_terms} terms, not shape {self.terms.shape}")

    @classmethod
    def of(
        cls,
        members: Iterable[Collection[int]] | Array,
        function: CountFunction,
        weights: ArrayLike | None = None,
    ) -> "Groups":
        """Tabulate a function of how many of a group's members are in S.

        Parameters
        ----------
        members : iterable of collections of int, or int array with a row for each group
            The positions of each group's members in ``graph.nodes``. A repeated one counts once.
        function : callable
            ``function(inside, total)`` takes two int arrays, the number of members in S and the
            size of the group, and returns an array of terms.
        weights : array_like, optional
            A factor for each group, finite and not negative. The default is 1.

        Returns
        -------
        Groups
            The groups with their terms.

        Raises
        ------
        ValueError
            If a group is empty, an array may be an incidence matrix, a weight is negative or
            infinite, or a term is not finite.

        Examples
        --------
        >>> Groups.of([[0, 1, 2], [2, 3]], lambda inside, total: inside == total, [5, 7]).terms
        array([0., 0., 0., 5., 0., 0., 7.])
        """
        sizes, nodes = _flattened(members)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        _, first_mentions = np.unique(_membership_keys(owners, nodes), return_index=True)
        kept = np.sort(first_mentions)
        sizes = np.bincount(owners[kept], minlength=len(sizes))
        terms = _tabulated(function, sizes, _weights(weights, len(sizes)))
        return cls(np.r_[0, sizes.cumsum()], nodes[kept], terms)

    @functools.cached_property
    def sizes(self) -> Array:
        """The number of members of each group."""
        return np.diff(self.starts)

    @functools.cached_property
    def offsets(self) -> Array:
        """Where each group's terms begin."""
        return np.asarray(self.starts[:-1] + np.arange(len(self.sizes)))

    @property
    def owners(self) -> Array:
        """The group of each entry of `members`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def steps(self) -> Floats:
        """At the place of each group's j-th member, what a j-th member in S adds."""
        return np.delete(np.diff(self.terms), self.offsets[1:] - 1)

    def counts(self, mask: Mask) -> Array:
        """Count the members of each group that are in a set.

        Parameters
        ----------
        mask : bool array
            The set, in node order.

        Returns
        -------
        int array
            One count for each group.
        """
        return np.add.reduceat(mask[self.members], self.starts[:-1], dtype=np.int64)

    def paid(self, mask: Mask) -> Floats:
        """Return what each group adds to the cost of a set.

        Parameters
        ----------
        mask : bool array
            The set, in node order.

        Returns
        -------
        float array
            One term for each group.
        """
        return np.asarray(self.terms[self.offsets + self.counts(mask)])

    def with_terms(self, terms: Floats) -> "Groups":
        """Return the same groups with other terms.

        Parameters
        ----------
        terms : float array
            The new terms, laid out like the old ones.

        Returns
        -------
        Groups
            A copy with these terms.
        """
        # A copy is spared the check of the members, which sorts them.
        changed = copy.copy(self)
        object.__setattr__(changed, "terms", frozen(terms))
        changed._check_terms()
        return changed

    def restricted(self, nodes: Mask) -> "Groups":
        """Keep the groups that lie wholly within some nodes.

        Parameters
        ----------
        nodes : bool array
            The nodes to keep.

        Returns
        -------
        Groups
            Those groups, with their members numbered among the nodes that are kept.
        """
        is_kept = self.counts(nodes) == self.sizes
        new_positions = nodes.cumsum() - 1
        members = new_positions[self.members[is_kept.repeat(self.sizes)]]
        terms = self.terms[is_kept.repeat(self.sizes + 1)]
        return Groups(np.r_[0, self.sizes[is_kept].cumsum()], members, terms)

    def __invert__(self) -> "Groups":
        # Reverse each group's terms. Two that swap have the same sum of positions as its ends.
        first_plus_last = np.repeat(2 * self.offsets + self.sizes, self.sizes + 1)
        return self.with_terms(self.terms[first_plus_last - np.arange(len(first_plus_last))])

    def __add__(self, other: "Groups") -> "Groups":
        starts = np.r_[self.starts, self.starts[-1] + other.starts[1:]]
        return Groups(starts, np.r_[self.members, other.members], np.r_[self.terms, other.terms])

    def __repr__(self) -> str:
        return f"Groups({len(self.sizes)} groups of {len(self.members)} members in all)"


def places(sizes: Array) -> Array:
    """Count from 0 within each of some runs.

    Examples
    --------
    >>> places(np.array([2, 3]))
    array([0, 1, 0, 1, 2])
    """
    return np.asarray(np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes))


def terms_when_whole(groups: Groups) -> Floats:
    """Return what each group adds if all its members are in S."""
    return np.asarray(groups.terms[groups.offsets + groups.sizes])


def _membership_keys(owners: Array, members: Array) -> Array:
    """Return a number for each pair of a group and a member."""
    return np.asarray(owners * (int(members.max(initial=0)) + 1) + members)


def _flattened(members: Iterable[Collection[int]] | Array) -> tuple[Array, Array]:
    """Return the size of each group, and all their members in turn."""
    if isinstance(members, np.ndarray) and members.ndim == 2:
        sizes = np.full(len(members), members.shape[1])
        nodes = members.ravel()
        _check_positions(nodes)
        if members.shape[1] > 2 and nodes.size and nodes.max() <= 1:
            raise ValueError(INCIDENCE_MATRIX)
    else:
        groups = list(members)
        sizes = np.fromiter(map(len, groups), np.int64)
        nodes = np.array(list(itertools.chain.from_iterable(groups)))
        _check_positions(nodes)
    _check_sizes(sizes)
    return sizes, nodes.astype(np.int64)


def _check_sizes(sizes: Array) -> None:
    if sizes.min(initial=1) < 1:
        raise ValueError(f"group {sizes.argmin()} is empty")


def _check_positions(members: Array) -> None:
    is_list = members.ndim == 1
    if not is_list or (members.size and (members.dtype.kind not in "iu" or members.min() < 0)):
        raise ValueError("the members of groups must be positions of nodes, counted from 0")


def _weights(given: ArrayLike | None, count: int) -> Floats:
    weights = as_numbers(1 if given is None else given, "a group's weight").astype(np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"there are {count} groups, but their weights have shape {weights.shape}")
    weights = np.broadcast_to(weights, count)
    is_valid = (weights >= 0) & (weights < np.inf)
    if not is_valid.all():
        at = is_valid.argmin()
        raise ValueError(f"group {at} has weight {weights[at]:g}, which is negative or not finite")
    return weights


def _tabulated(function: CountFunction, sizes: Array, weights: Floats) -> Floats:
    inside = places(sizes + 1)
    total = np.repeat(sizes, sizes + 1)
    with np.errstate(all="ignore"):
        try:
            values = np.asarray(function(inside.copy(), total.copy()), np.float64)
            terms = np.broadcast_to(values, inside.shape) * np.repeat(weights, sizes + 1)
        except (TypeError, ValueError) as error:
            raise type(error)(
                "the function of a group must take two arrays of counts, (inside, total), and "
                f"return one like them, as np.minimum does and min does not: {error}"
            ) from error
    is_finite = np.isfinite(terms)
    if not is_finite.all():
        at = is_finite.argmin()
        raise ValueError(f"a group's term is {terms[at]} with {inside[at]} of {total[at]} inside")
    return np.asarray(terms + 0.0)  # -0.0 would compare unequal
