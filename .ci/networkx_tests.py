"""Run networkx's own tests of flows and connectivity on the backend. Arguments go to pytest.

networkx answers the calls that the backend declines, so a backend that declined them all would
pass. This fails unless each of the backend's functions has answered some.

No test is left out: none of them depends on which of several tied cuts or flows is returned, beyond
the choices that the backend shares with networkx.
"""

import collections
import functools
import os
import sys

import pytest

from _nx_graphseg import FUNCTIONS

TESTS = ["networkx.algorithms.flow", "networkx.algorithms.connectivity"]

answered, declined = collections.Counter(), collections.Counter()


def counted(function):
    @functools.wraps(function)
    def call(*arguments, **options):
        try:
            result = function(*arguments, **options)
        except NotImplementedError:
            declined[function.__name__] += 1
            raise
        answered[function.__name__] += 1
        return result

    return call


def main():
    os.environ.update(NETWORKX_TEST_BACKEND="graphseg", NETWORKX_FALLBACK_TO_NX="True")
    from graphseg import backend  # networkx reads those variables when it is imported

    for name in FUNCTIONS:
        setattr(backend, name, counted(getattr(backend, name)))
    options = ["-q", "-c", os.devnull, "-p", "no:cacheprovider", *sys.argv[1:]]
    status = pytest.main([*options, "--pyargs", *TESTS])
    for name in FUNCTIONS:
        print(f"{name}: {answered[name]} answered, {declined[name]} declined")
    if unused := [name for name in FUNCTIONS if not answered[name]]:
        sys.exit(f"no test reached the backend's {', '.join(unused)}")
    sys.exit(status)


if __name__ == "__main__":
    main()
