"""What a second job gains, the serial share, and what that implies for more cores.

By Amdahl's law, p jobs are 1 / (s + (1 - s) / p) times as fast if the share s is serial. It is
measured in two ways, of which the greater counts:

- as the time before the first task goes out, plus that of packing tasks, over the time of one job;
- as 2 / r - 1 for a speed-up of r on two jobs, which also counts waiting and repeated work.

Each call is made once before it is timed, so the workers have started.
"""

import functools
import statistics
import time
from unittest import mock

import networkx as nx
from partitions.instances import triangulation, uniform
from reporting import chosen, duration, header, parser_of, row, timed, two_digits

import graphseg as gs
from graphseg.costs import cut, modularity, ncut
from graphseg.solve.parallel.jobs import Jobs

CORES = 16, 64
LIMIT = 300
REPEATS = 3


def searches(data):
    """Return calls with no time limit. They have two islands, and so gain from two jobs only."""
    mesh = gs.read_graph(data / "graphs" / "4elt.graph")
    authors = gs.read_graph(data / "graphs" / "hep-th.graph")
    large = gs.as_graph(triangulation(uniform(40_000, 2)))
    partition = functools.partial(functools.partial, gs.partition)
    return {
        "4elt in 32 balanced parts": partition(mesh, 32, imbalance=0.03),
        "a mesh of 40,000 nodes in 16": partition(large, 16, imbalance=0.03),
        "the modularity of hep-th": partition(authors, cost=modularity()),
    }


def proofs(data):
    biq_mac = gs.read_graph(data / "records" / "g05_100.0", format="rudy")
    prove = functools.partial(functools.partial, gs.minimize, time_limit=LIMIT)

    def only(key):
        return [method for method in gs.METHODS if method.key in ("search", key)]

    def random(n_nodes):
        return nx.gnp_random_graph(n_nodes, 0.3, seed=2)

    return {
        "the maximum cut of g05_100.0": prove(-cut(), biq_mac),
        "an Ncut by branch and cut alone": prove(
            ncut(), random(40), methods=only("branch_and_cut")
        ),
        "an Ncut by parametric cuts alone": prove(ncut(), random(31), methods=only("hull")),
    }


def serial_seconds(call):
    """Return the time before two jobs' first task is sent, plus that of all sending."""
    send = Jobs.send
    sendings = []

    def timed_send(*arguments):
        moment = time.perf_counter()
        batch, seconds = timed(send, *arguments)
        sendings.append((moment, seconds))
        return batch

    began = time.perf_counter()
    with mock.patch.object(Jobs, "send", timed_send):
        call(n_jobs=2)
    moments, durations = zip(*sendings, strict=True)
    return moments[0] - began + sum(durations)


def report(label, call, can_grow):
    call(n_jobs=2)
    pairs = [(timed(call, n_jobs=1)[1], timed(call, n_jobs=2)[1]) for _ in range(REPEATS)]
    alone, together = map(statistics.median, zip(*pairs, strict=True))
    speed_up = alone / together
    serial = max(2 / speed_up - 1, serial_seconds(call) / alone)
    implied = [1 / (serial + (1 - serial) / p) if can_grow else speed_up for p in CORES]
    ratios = [f"{two_digits(each)}×" for each in implied]
    row(label, duration(alone), f"{speed_up:.2f}×", f"{serial:.0%}", *ratios)


def main():
    options = parser_of(__doc__, []).parse_args()
    header("call", "one job", "two jobs", "serial share", *(f"{p} cores, at best" for p in CORES))
    for label, call in chosen(options, searches(options.data)):
        report(label, call, can_grow=False)
    for label, call in chosen(options, proofs(options.data)):
        report(label, call, can_grow=True)
        if "parametric" in label:
            report("`verify()` of that proof", call().verify, can_grow=True)
    for label, graph in chosen(options, {"the Ncut of the karate club": nx.karate_club_graph()}):
        call = functools.partial(gs.minimize, ncut(), graph)
        best = [min(timed(call, n_jobs=n)[1] for _ in range(20)) for n in (1, 2)]
        row(label, duration(best[0]), f"{best[0] / best[1]:.2f}×", "", "", "")


if __name__ == "__main__":
    main()
