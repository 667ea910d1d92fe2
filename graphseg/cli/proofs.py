"""`graphseg verify`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import graphseg as gs
from graphseg._counts import counted
from graphseg._progress import progress
from graphseg.cli.messages import add_jobs, printable


def configure_verify(parser: argparse.ArgumentParser) -> None:
    """Add the options of `graphseg verify`."""
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a result, as `save` or `partition --save` wrote it"
    )
    add_jobs(parser)
    parser.set_defaults(run=_verify)


def _verify(options: argparse.Namespace) -> int:
    with progress("graphseg"):
        result = gs.load(options.file)
    for heading, text in _claims(result):
        print(f"{heading + ':':13}{printable(text)}", flush=True)
    try:
        with progress("graphseg"):
            result.verify(n_jobs=options.jobs)
    except gs.CertificateError as error:
        print(f"NOT VERIFIED: {printable(str(error))}.")
        return 1
    print(f"VERIFIED: {_what_holds(result)}.")
    return 0


def _claims(result: "gs.Solution | gs.Partition") -> Iterator[tuple[str, str]]:
    """Yield all that the claim depends on. It is read from the data, and not from any text."""
    from graphseg.solve.files.expressions import is_evaluated, text_of

    problem = result.problem
    graph = result.graph
    edges = counted(graph.n_edges, "directed edge" if graph.directed else "edge")
    yield "graph", f"{counted(graph.n_nodes, 'node')}, {edges}"
    yield "cost", text_of(problem.cost)
    if problem.pairwise:
        yield "plus", "the file's unary terms, and each edge's weight times the file's table"
    elif problem.unary.size:
        yield "plus", "the file's unary terms"
    for label, limits in enumerate(problem.label_limits):
        yield f"part {label}", ", ".join(map(text_of, limits))
    evaluated = dict.fromkeys(atom.name for atom in problem.canonical.atoms if is_evaluated(atom))
    if evaluated:
        yield "own atoms", f"{', '.join(evaluated)} (defined by their terms in the file)"

    yield "among", _competitors(result)
    if isinstance(result, gs.Solution):
        yield "answer", f"a set of {counted(len(result.nodes), 'node')}"
    else:
        yield "answer", counted(len(result.clusters), "cluster")
    yield "value", repr(result.value)
    yield "lower bound", repr(result.lower_bound)
    yield "claimed", result.guarantee.name


def _competitors(result: "gs.Solution | gs.Partition") -> str:
    """Say which sets or partitions the bound is claimed for."""
    problem = result.problem
    if isinstance(result, gs.Solution):
        text = "all sets but the empty one" + " and the whole graph" * problem.proper
    elif problem.n_parts is None:
        text = "all partitions"
    else:
        text = f"all partitions into {'at most ' * problem.may_be_empty}{problem.n_parts} clusters"
    if _n_earlier(result):
        text += f", except {counted(_n_earlier(result), 'earlier set')}"
        if isinstance(result, gs.RankedSolution) and result.counts_complements_once:
            text += " and any complement of the same cost"
    n_fixed = int(np.count_nonzero(~problem.free))
    return f"{text}, with {counted(n_fixed, 'node')} fixed" if n_fixed else text


def _what_holds(result: "gs.Solution | gs.Partition") -> str:
    if result.guarantee is gs.Guarantee.HEURISTIC:
        return "the value holds, and no bound is claimed"
    if result.guarantee is gs.Guarantee.BOUNDED:
        return "the value and the lower bound hold"
    if _n_earlier(result):
        return "the value and the lower bound hold, so only the earlier sets can be better"
    return "the value and the lower bound hold, so the answer is optimal"


def _n_earlier(result: "gs.Solution | gs.Partition") -> int:
    return len(result.earlier) if isinstance(result, gs.RankedSolution) else 0
