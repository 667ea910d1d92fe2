"""A set or a partition, its cost, and what was proved about it."""

import abc
import enum
import functools
import html
import math
import os
from collections.abc import Hashable
from typing import TYPE_CHECKING

import attrs
import numpy as np

from graphseg._arrays import Array, Mask, frozen
from graphseg._progress import shows_progress
from graphseg.flow.certificate import refusing_malformed_data
from graphseg.graph.core import Graph
from graphseg.graph.labels import Labelling
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.certificate.result import check_result
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import TOLERANCE, falls_short
from graphseg.solve.files.contents import SavedPartition, SavedSet
from graphseg.solve.files.saving import saved_partition, saved_result, write_result
from graphseg.solve.parallel.jobs import current_jobs, using_jobs

if TYPE_CHECKING:
    import pandas

# The fields of a result that a file holds as they are.
CLAIMS = ("value", "lower_bound", "unchecked_bound", "method", "proof", "certificate")


class Guarantee(enum.Enum):
    """What a result's lower bound says about its value.

    Attributes
    ----------
    EXACT
        The lower bound meets the value, to a relative 10⁻⁹, so the result is optimal.
    BOUNDED
        The optimum lies between the lower bound and the value.
    HEURISTIC
        Nothing was proved, and the lower bound is -inf.
    """

    EXACT = "no set costs less"
    BOUNDED = "no set costs less than the lower bound"
    HEURISTIC = "nothing was proved"

    @classmethod
    def of(cls, value: float, lower_bound: float) -> "Guarantee":
        """Return the guarantee that a lower bound gives a value.

        Parameters
        ----------
        value : float
            The cost of a set or a partition.
        lower_bound : float
            A proved lower bound on the optimum, or -inf if there is none.

        Returns
        -------
        Guarantee
            EXACT if the bound meets the value, BOUNDED if it is lower, and HEURISTIC if it is -inf.

        Examples
        --------
        >>> Guarantee.of(1.0, 0.9)
        Guarantee.BOUNDED
        """
        if lower_bound == -math.inf:
            return cls.HEURISTIC
        return cls.BOUNDED if falls_short(lower_bound, value, TOLERANCE) else cls.EXACT

    def __repr__(self) -> str:
        return f"Guarantee.{self.name}"


@attrs.frozen(eq=False, repr=False, kw_only=True, slots=False)
class Result(abc.ABC):
    """The fields and methods that `Solution` and `Partition` share.

    In a Jupyter notebook, a result is shown as a table of its value, bound and guarantee.

    Attributes
    ----------
    value : float
        The cost of the result, which is always finite.
    lower_bound : float
        No set or partition that meets the constraints costs less. It is -inf if nothing was proved.
    method : str
        The name of the method that found the result.
    proof : str
        A phrase that says where the lower bound comes from.
    certificate : object or None
        The data from which `verify` checks the lower bound.
    unchecked_bound : float
        The best bound that a `Method` of yours claimed without a certificate, or -inf if none did.
        It has no bearing on the guarantee.
    """

    value: float
    problem: Problem
    method: str
    lower_bound: float = -math.inf
    proof: str = ""
    certificate: Certificate | None = None
    unchecked_bound: float = -math.inf
    _n_jobs: int | None = attrs.field(factory=lambda: current_jobs().asked)

    @property
    def graph(self) -> Graph:
        """The graph that was cut, as a `Graph`."""
        return self.problem.graph

    @property
    def guarantee(self) -> Guarantee:
        """Whether the result is proved optimal, only bounded, or neither."""
        return Guarantee.of(self.value, self.lower_bound)

    @shows_progress
    def verify(self, *, n_jobs: int | None = None) -> None:
        """Check the value and the lower bound against the certificate.

        The checker recomputes both from the cost and the graph. Where the certificate holds only a
        number, it solves the problem's flows or enumerates again, and checks each step. It heeds no
        time limit, and returns nothing if both are right.

        Parameters
        ----------
        n_jobs : int, optional
            How many cores check the leaves of a large tree. The default is the `n_jobs` of the call
            that gave this result.

        Raises
        ------
        CertificateError
            If the value is wrong, or the certificate is malformed or does not prove the bound.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphseg as gs
        >>> gs.minimize(gs.costs.ncut(), nx.karate_club_graph()).verify()
        """
        with using_jobs(self._n_jobs if n_jobs is None else n_jobs), refusing_malformed_data():
            check_result(
                self.problem, self._numbers(), self.value, self.lower_bound, self.certificate
            )

    @shows_progress
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph, the cost, the answer and the certificate to one file, for `load`.

        The file is a NumPy `.npz` with no pickle in it, which later releases can read and verify.
        It is written whole or not at all, and replaces any file of that name.

        A file keeps an atom as its terms on this graph, but cannot keep Python code. So under a
        `from_function` cost, or with a certificate of your own class, the lower bound is saved as
        an `unchecked_bound`. The second case gives a warning.

        Parameters
        ----------
        path : path-like
            The file's whole name, such as "proof.npz".

        Raises
        ------
        ValueError
            If a node's name is not a number, text, bytes, or a tuple or frozenset of those, or if
            the arrays take more than 4 GiB.
        OSError
            If the file cannot be written.

        Examples
        --------
        >>> import tempfile
        >>> import networkx as nx
        >>> import graphseg as gs
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gs.partition(nx.path_graph(6), 3).save(f"{folder}/path.npz")
        ...     gs.load(f"{folder}/path.npz").labels
        array([0, 0, 1, 1, 2, 2])
        """
        claims = {name: getattr(self, name) for name in CLAIMS}
        write_result(path, saved_result(self.problem, self._saved_answer(), **claims))

    def _series(self, values: Array, name: str) -> "pandas.Series":
        import pandas

        # A node that is a tuple is one name, and not a row of a MultiIndex.
        index = pandas.Index(self.graph.nodes, name="node", tupleize_cols=False)
        return pandas.Series(values, index, name=name, copy=True)

    def _repr_html_(self) -> str:
        """Return the table that a notebook shows."""
        rows = {
            "value": f"{self.value:.10g}",
            "lower bound": f"{self.lower_bound:.10g}",
            "guarantee": self.guarantee.name,
            "found by": self.method,
            "proof": self.proof,
        }
        cells = "".join(
            f'<tr><th>{name}</th><td style="text-align: left">{html.escape(text)}</td></tr>'
            for name, text in rows.items()
            if text
        )
        title = f'<tr><th colspan="2">{type(self).__name__}: {self._extent()}</th></tr>'
        return f"<table>{title}{cells}</table>"

    def __repr__(self) -> str:
        facts = f"value={self.value:.4g}, {self._extent()}, {self.guarantee.name}"
        if self.guarantee is Guarantee.BOUNDED:
            facts += f" ≥ {self.lower_bound:.4g}"
        if self.unchecked_bound > self.lower_bound:
            facts += f", unchecked ≥ {self.unchecked_bound:.4g}"
        return f"{type(self).__name__}({facts})"

    @abc.abstractmethod
    def _numbers(self) -> Array:
        """Return the labels as the problem has them."""

    @abc.abstractmethod
    def _saved_answer(self) -> SavedSet | SavedPartition:
        """Return the answer as a file holds it."""

    @abc.abstractmethod
    def _extent(self) -> str:
        """Say how large the result is."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Solution(Result):
    """A set of nodes, its cost, and a proved lower bound on the cost of every other set.

    `minimize`, `improve` and `chain` return these. The value, the bound, the guarantee and `verify`
    are described under `Result`.

    Attributes
    ----------
    mask : ndarray of bool
        Whether each node is in the set, in the order of ``graph.nodes``.
    n_moved : int or None
        How many nodes `improve` moved into or out of the set that it was given. It is None for the
        results of other functions.
    """

    mask: Mask = attrs.field(converter=frozen)
    n_moved: int | None = None

    @functools.cached_property
    def nodes(self) -> frozenset[Hashable]:
        """The names of the nodes in the set."""
        return self.graph.names(self.mask)

    def to_series(self) -> "pandas.Series":
        """Convert the set to a pandas Series. This needs pandas to be installed.

        Returns
        -------
        pandas.Series of bool
            Whether each node is in the set, indexed by the names of all the graph's nodes.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphseg as gs
        >>> solution = gs.minimize(gs.costs.ncut(), nx.path_graph("abcd"), include=["a"])
        >>> solution.to_series().to_dict()
        {'a': True, 'b': True, 'c': False, 'd': False}
        """
        return self._series(self.mask, "in_set")

    def _numbers(self) -> Array:
        return self.mask

    def _saved_answer(self) -> SavedSet:
        return SavedSet(self.mask, self.problem.fixed, self.problem.proper, self.n_moved)

    def _extent(self) -> str:
        moved = "" if self.n_moved is None else f", {self.n_moved} moved"
        return f"{self.mask.sum()} of {len(self.mask)} nodes{moved}"


@attrs.frozen(eq=False, repr=False, slots=False)
class Partition(Result):
    """Clusters of nodes, their cost, and a proved lower bound on the cost of every other partition.

    `partition` returns these. The value, the bound, the guarantee and `verify` are described under
    `Result`.

    Attributes
    ----------
    labels : ndarray
        The cluster of each node, in the order of ``graph.nodes``. Clusters are numbered from 0 as
        they first appear, unless `seeds`, `unary`, `pairwise` or `shares` gave them labels.
    """

    labels: Array = attrs.field(converter=frozen)
    _names: Array  # the caller's label for each of the problem's; empty if there are none

    @functools.cached_property
    def clusters(self) -> list[frozenset[Hashable]]:
        """The names of the nodes in each cluster, as sets, in rising order of their labels."""
        numbers = Labelling.of(self.labels).labels
        by_cluster = np.argsort(numbers, kind="stable")
        starts = np.bincount(numbers).cumsum()[:-1]
        name_of = self.graph.nodes.__getitem__
        return [frozenset(map(name_of, part.tolist())) for part in np.split(by_cluster, starts)]

    def to_series(self) -> "pandas.Series":
        """Convert the labels to a pandas Series. This needs pandas to be installed.

        Returns
        -------
        pandas.Series
            The label of each node, indexed by the nodes' names.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphseg as gs
        >>> gs.partition(nx.path_graph("abcd"), 2).to_series().to_dict()
        {'a': 0, 'b': 0, 'c': 1, 'd': 1}
        """
        return self._series(self.labels, "label")

    def _numbers(self) -> Array:
        given = Labelling.of(self.labels)
        return given.among(self._names, "the partition") if len(self._names) else given.labels

    def _saved_answer(self) -> SavedPartition:
        return saved_partition(self.problem, self._numbers(), self._names)

    def _extent(self) -> str:
        return f"{len(Labelling.of(self.labels).names)} clusters"
