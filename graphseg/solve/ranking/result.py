"""A set whose lower bound leaves out the sets that come before it in a list."""

import math

import attrs
import numpy as np

from graphseg._arrays import Mask, frozen
from graphseg._counts import counted
from graphseg._progress import shows_progress
from graphseg.flow.certificate import refusing_malformed_data
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.result import check_result
from graphseg.solve.core.tolerance import TOLERANCE, falls_short, threshold
from graphseg.solve.files.contents import EarlierSets, SavedSet
from graphseg.solve.parallel.jobs import using_jobs
from graphseg.solve.ranking.symmetry import ties_with_complement
from graphseg.solve.result import Solution
from graphseg.solve.sparing import SparingTree


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class RankedSolution(Solution):
    """A `Solution` from `n_best`, whose lower bound holds for all sets but the earlier ones.

    So does its guarantee: EXACT says that only those sets cost less.

    Attributes
    ----------
    earlier : ndarray of bool, (sets, nodes)
        The masks of the sets before it in the list.
    counts_complements_once : bool
        Whether the bound also leaves out each complement of those sets that costs the same.
    """

    earlier: Mask = attrs.field(converter=frozen)
    counts_complements_once: bool
    certificate: SparingTree | None = None  # type: ignore[assignment]

    @shows_progress
    def verify(self, *, n_jobs: int | None = None) -> None:
        """Check the value, the earlier sets, and the lower bound on all other sets.

        Parameters
        ----------
        n_jobs : int, optional
            As in `Result.verify`.

        Raises
        ------
        CertificateError
            If the value is wrong, the set is one of the earlier ones or costs less than one, or the
            certificate is malformed or does not prove the bound.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphseg as gs
        >>> gs.n_best(gs.costs.ncut(), nx.path_graph(6), 3)[-1].verify()
        """
        with using_jobs(self._n_jobs if n_jobs is None else n_jobs), refusing_malformed_data():
            check_result(self.problem, self.mask, self.value, -math.inf, None)
            spared = self._checked_spared_sets()
            if self.lower_bound == -math.inf:
                return
            require(self.lower_bound <= self.value, "the bound is above the ranked set's own cost")
            require(isinstance(self.certificate, SparingTree), "the ranked set has no tree")
            assert self.certificate is not None
            claim = threshold(self.lower_bound, TOLERANCE)
            self.certificate.check_sparing(self.problem, spared, claim)

    def _checked_spared_sets(self) -> Mask:
        """Return the sets that the bound leaves out, which must be distinct and cost no more."""
        problem = self.problem
        are_masks = self.earlier.dtype == bool and self.earlier.shape[1:] == self.mask.shape
        require(are_masks, "the earlier sets are no masks of this graph")
        for mask in self.earlier:
            is_dearer = falls_short(self.value, problem.value(mask))
            require(problem.admits(mask) and not is_dearer, "an earlier set is barred or dearer")

        spared = list(self.earlier)
        if self.counts_complements_once:
            spared += [~mask for mask in self.earlier if ties_with_complement(problem, mask)]
        distinct = {mask.tobytes() for mask in [*spared, self.mask]}
        require(len(distinct) > len(spared), "a set is listed twice")
        return np.array(spared, bool).reshape(-1, len(self.mask))

    def _saved_answer(self) -> SavedSet:
        earlier = EarlierSets(self.earlier, self.counts_complements_once)
        return super()._saved_answer()._replace(earlier=earlier)

    def _extent(self) -> str:
        after = f", after {counted(len(self.earlier), 'set')}" if len(self.earlier) else ""
        return super()._extent() + after
