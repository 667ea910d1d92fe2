"""The table of the built-in methods."""

import functools

from graphseg.solve.method import Method
from graphseg.solve.methods.black_box.solve import BLACK_BOX, LOCAL_BLACK_BOX
from graphseg.solve.methods.branch_and_cut.solve import BRANCH_AND_CUT
from graphseg.solve.methods.branch_and_price.solve import BRANCH_AND_PRICE
from graphseg.solve.methods.each_part.solve import EACH_PART
from graphseg.solve.methods.eigenvalues.solve import EIGENVALUES
from graphseg.solve.methods.enumeration.solve import ENUMERATION
from graphseg.solve.methods.global_cut.solve import GLOBAL_CUT
from graphseg.solve.methods.hull.solve import HULL
from graphseg.solve.methods.lagrangian.form import is_on_a_chain
from graphseg.solve.methods.lagrangian.solve import LAGRANGIAN
from graphseg.solve.methods.listing.solve import LISTING
from graphseg.solve.methods.pairwise.solve import PAIRWISE
from graphseg.solve.methods.ratio.solve import RATIO
from graphseg.solve.methods.roof_dual.solve import ROOF_DUAL
from graphseg.solve.methods.search.solve import LOCAL_SEARCH, SEARCH
from graphseg.solve.methods.semidefinite.solve import SEMIDEFINITE

#: The methods that `minimize` and `partition` try by default. Shortcuts and ties go in this order.
METHODS: tuple[Method, ...] = (
    ENUMERATION,
    GLOBAL_CUT,
    RATIO,
    ROOF_DUAL,
    PAIRWISE,
    EACH_PART,
    SEARCH,
    BLACK_BOX,
    LAGRANGIAN,
    BRANCH_AND_PRICE,
    LISTING,
    BRANCH_AND_CUT,
    HULL,
    SEMIDEFINITE,
    EIGENVALUES,
)

# These find a set, and prove only what comes with that.
FINDERS = (
    ENUMERATION,
    GLOBAL_CUT,
    RATIO,
    SEARCH,
    BLACK_BOX,
    LAGRANGIAN._replace(accepts=is_on_a_chain),
)
# These search only from the labels that they are given.
_LOCAL = {method.key: method for method in (LOCAL_SEARCH, LOCAL_BLACK_BOX)}
IMPROVERS = tuple(_LOCAL.get(method.key, method) for method in METHODS)


_BUILT_IN_RUNS = frozenset(id(method.run) for method in METHODS)


def is_built_in(method: Method) -> bool:
    """Tell whether a method is graphseg's, with any options, so that its bound needs no check."""
    run = method.run.func if isinstance(method.run, functools.partial) else method.run
    return id(run) in _BUILT_IN_RUNS
