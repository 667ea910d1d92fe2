"""Binary energies beside thinqpbo, and plain and lifted multicuts beside bioimage-cpp.

    python benchmarks/energies.py [--seed S] [--only binary|plain|lifted]

All instances come from scikit-image's pictures and from the seed. Times are those of the processor,
and include building the graph, except graphseg's for a multicut. A time limit runs on the wall
clock, so its row needs a quiet machine.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import thinqpbo
from bioimage_cpp.graph import UndirectedGraph, lifted_multicut, multicut
from scipy import ndimage, sparse, spatial
from skimage import color, data, segmentation, util
from variants import region_graph

import graphseg as gs
from graphseg.costs import connected, cut, mass

N_IMPROVEMENTS = 3
LIFTED_MULTICUT = cut("cost").subject_to(connected("base"))


class Energy(NamedTuple):
    """The sum of `unary` over a set, and of `weights` over the edges that it cuts."""

    unary: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    weights: np.ndarray

    def value(self, mask: np.ndarray) -> float:
        """Return the energy of a set."""
        return self.unary[mask].sum() + self.weights[mask[self.tails] != mask[self.heads]].sum()


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Return a call's result and its seconds."""
    began = time.process_time()
    return call(*arguments), time.process_time() - began


# ---- Binary energies


def grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the tails and heads of the edges between 4 neighbours."""
    index = np.arange(np.prod(shape)).reshape(shape)
    tails = np.r_[index[:, :-1].ravel(), index[:-1].ravel()]
    return tails, np.r_[index[:, 1:].ravel(), index[1:].ravel()]


def of_a_picture(picture: np.ndarray, seed: int, repulsion: float = 3) -> Energy:
    """Return a noisy threshold, in which a strong contrast rewards a boundary."""
    grey = (color.rgb2gray(picture) if picture.ndim == 3 else util.img_as_float(picture)).ravel()
    tails, heads = grid(picture.shape[:2])
    unary = 0.5 - grey + np.random.default_rng(seed).normal(0, 0.3, grey.size)
    return Energy(unary, tails, heads, 0.4 - repulsion * abs(grey[tails] - grey[heads]))


def spin_glass(side: int, field: float, seed: int) -> Energy:
    """Return a grid with normal weights, in a normal field."""
    rng = np.random.default_rng(seed)
    tails, heads = grid((side, side))
    return Energy(rng.normal(0, field, side**2), tails, heads, rng.normal(size=len(tails)))


def sparse_qubo(n_nodes: int, degree: float, seed: int) -> Energy:
    """Return a random QUBO, with whole coefficients up to 100."""
    rng = np.random.default_rng(seed)
    pairs = np.unique(np.sort(rng.integers(n_nodes, size=(int(n_nodes * degree / 2), 2))), axis=0)
    tails, heads = pairs[pairs[:, 0] != pairs[:, 1]].T
    halves = rng.integers(-100, 101, len(tails)) / 2
    # x·y = (x + y - [x ≠ y]) / 2
    unary = np.bincount(np.r_[tails, heads], np.r_[halves, halves], n_nodes)
    return Energy(unary + rng.integers(-100, 101, n_nodes), tails, heads, -halves)


def binary_energies(seed: int) -> Iterator[tuple[str, Energy]]:
    """Yield each instance with its name."""
    yield "camera, 256²", of_a_picture(data.camera()[::2, ::2], seed)
    yield "coins", of_a_picture(data.coins(), seed)
    yield "astronaut, 512²", of_a_picture(data.astronaut(), seed)
    yield "cat", of_a_picture(data.chelsea(), seed)
    yield "gravel, 256²", of_a_picture(data.gravel()[::2, ::2], seed)
    yield "grass, 256²", of_a_picture(data.grass()[::2, ::2], seed)
    yield "spin glass, strong field", spin_glass(100, 2.5, seed)
    yield "spin glass, weak field", spin_glass(100, 1.0, seed)
    yield "QUBO, degree 4", sparse_qubo(10_000, 4, seed)
    yield "QUBO, degree 8", sparse_qubo(10_000, 8, seed)


def by_graphseg(energy: Energy) -> gs.Solution:
    """Minimise with the defaults."""
    unary, tails, heads, weights = energy
    graph = gs.Graph.from_edges(len(unary), tails, heads, edge_attributes={"cost": weights})
    return gs.minimize(cut("cost") + mass(unary), graph, proper=False)


def by_qpbo(energy: Energy) -> np.ndarray:
    """Solve, and improve a few times. thinqpbo takes its terms one by one."""
    unary, tails, heads, weights = (each.tolist() for each in energy)
    solver = thinqpbo.QPBODouble(len(unary), len(tails))
    solver.add_node(len(unary))
    for node, term in enumerate(unary):
        solver.add_unary_term(node, 0, term)
    for tail, head, weight in zip(tails, heads, weights, strict=True):
        solver.add_pairwise_term(tail, head, 0, weight, weight, 0)
    solver.solve()
    solver.compute_weak_persistencies()
    for _ in range(N_IMPROVEMENTS):
        solver.improve()
    return np.array([solver.get_label(node) == 1 for node in range(len(unary))])


def compare_binary(seed: int) -> None:
    """Print the table of binary energies."""
    by_graphseg(spin_glass(40, 0.7, seed)).verify()  # so that the kernels are loaded
    print("| energy | graphseg | gap | seconds | to verify | thinqpbo | seconds |")
    print("|---|---|---|---|---|---|---|")
    for name, energy in binary_energies(seed):
        found, seconds = timed(by_graphseg, energy)
        _, checking = timed(found.verify)
        mask, peer_seconds = timed(by_qpbo, energy)
        is_exact = found.guarantee is gs.Guarantee.EXACT
        gap = "EXACT" if is_exact else f"{1 - found.value / found.lower_bound:.3%}"
        own = f"{found.value:.2f} | {gap} | {seconds:.2f} | {checking:.2f}"
        print(f"| {name} | {own} | {energy.value(mask):.2f} | {peer_seconds:.2f} |", flush=True)


# ---- Lifted multicuts


def watershed_regions(side: int, n_objects: int, seed: int) -> gs.Graph:
    """Return the watershed of a volume's noisy membranes, lifted to regions two steps apart.

    A base edge has the evidence of its membrane, and a lifted one that of its regions' grey levels.
    """
    rng = np.random.default_rng(seed)
    shape = (side,) * 3
    voxels = np.indices(shape).reshape(3, -1).T
    objects = spatial.KDTree(side * rng.random((n_objects, 3))).query(voxels)[1].reshape(shape)
    membranes = segmentation.find_boundaries(objects) + rng.normal(0, 2.5, shape)
    membranes = ndimage.gaussian_filter(membranes, 1.0)
    labels = segmentation.watershed(membranes)
    regions = gs.superpixel_graph(membranes, labels=labels, channel_axis=None)
    evidence = 4 * (0.4 - regions.boundary_means(regions.on_faces(membranes)))
    grey = regions.means(rng.random(n_objects)[objects] + rng.normal(0, 0.5, shape))

    adjacent = regions.unweighted().to_scipy()
    far_tails, far_heads = sparse.triu((adjacent @ adjacent > 0) > (adjacent > 0), 1).nonzero()
    likeness = 0.15 - abs(grey[far_tails] - grey[far_heads])
    tails, heads = np.r_[regions.tails, far_tails], np.r_[regions.heads, far_heads]
    attributes = {"cost": np.r_[evidence, likeness], "base": np.arange(len(tails)) < len(evidence)}
    return gs.Graph.from_edges(regions.n_nodes, tails, heads, edge_attributes=attributes)


def lifted_graphs(seed: int) -> Iterator[tuple[str, gs.Graph]]:
    """Yield each instance with its name."""
    yield "random regions", region_graph(4000, np.random.default_rng(seed))
    yield "noisier regions", region_graph(4000, np.random.default_rng(seed), noise=3.0)
    yield "watershed of a volume", watershed_regions(56, 40, seed)


def by_bioimage(graph: gs.Graph, fuses: bool) -> np.ndarray:
    """Contract greedily and refine by Kernighan-Lin, with fusion moves after that if it `fuses`."""
    is_base = graph.edge_attributes["base"] > 0
    costs = graph.edge_attributes["cost"]
    ends = np.column_stack([graph.tails, graph.heads]).astype(np.uint64)
    base = UndirectedGraph.from_edges(graph.n_nodes, ends[is_base])
    objective = lifted_multicut.LiftedMulticutObjective(
        base, costs[is_base], lifted_uvs=ends[~is_base], lifted_costs=costs[~is_base]
    )
    kernighan_lin = lifted_multicut.LiftedKernighanLinMulticut()
    steps = [lifted_multicut.LiftedGreedyAdditiveMulticut(), kernighan_lin]
    if fuses:
        fusion = lifted_multicut.FusionMoveLiftedMulticut(
            proposal_generator=lifted_multicut.WatershedProposalGenerator(),
            sub_solver=kernighan_lin,
        )
        steps += [fusion, kernighan_lin]
    return lifted_multicut.LiftedChainedSolvers(steps).optimize(objective).astype(int)


def compare_lifted(seed: int) -> None:
    """Print the table of lifted multicuts."""
    gs.partition(region_graph(1000, np.random.default_rng(seed)), cost=LIFTED_MULTICUT)
    print("| graph | edges | solver | energy | seconds |")
    print("|---|---|---|---|---|")
    for name, graph in lifted_graphs(seed):
        runs = {
            "Kernighan-Lin": timed(by_bioimage, graph, False),
            "fusion moves": timed(by_bioimage, graph, True),
        }
        for solver, limit in (("graphseg", None), ("in fusion's time", runs["fusion moves"][1])):
            began = time.process_time()
            found = gs.partition(graph, cost=LIFTED_MULTICUT, time_limit=limit)
            runs[solver] = found, time.process_time() - began
        for solver, (labels, seconds) in runs.items():
            value = gs.evaluate_partition(LIFTED_MULTICUT, graph, labels)
            print(
                f"| {name} | {graph.n_edges} | {solver} | {value:.1f} | {seconds:.2f} |", flush=True
            )


# ---- Plain multicuts


def without_lifted_edges(graph: gs.Graph) -> gs.Graph:
    """Return the graph of the base edges."""
    is_base = graph.edge_attributes["base"] != 0
    costs = {"cost": graph.edge_attributes["cost"][is_base]}
    ends = graph.tails[is_base], graph.heads[is_base]
    return gs.Graph.from_edges(graph.n_nodes, *ends, edge_attributes=costs)


def compare_plain(seed: int) -> None:
    """Print the table of multicuts, beside greedy additive contraction and Kernighan–Lin."""
    graphs = {
        "random regions": region_graph(28_000, np.random.default_rng(seed)),
        "watershed of a volume": watershed_regions(88, 150, seed),
        "the same with few objects": watershed_regions(88, 12, seed),
    }
    steps = [multicut.GreedyAdditiveMulticut(), multicut.KernighanLinMulticut()]
    print("| graph | edges | bioimage-cpp | seconds | graphseg | seconds |")
    print("|---|---|---|---|---|---|")
    for name, lifted in graphs.items():
        graph = without_lifted_edges(lifted)
        gs.partition(graph, cost=cut("cost"), time_limit=0.1)  # which loads the kernels
        ends = np.column_stack([graph.tails, graph.heads]).astype("u8")
        objective = multicut.MulticutObjective(
            UndirectedGraph.from_edges(graph.n_nodes, ends), graph.edge_attributes["cost"].copy()
        )
        began = time.process_time()
        labels = multicut.ChainedMulticutSolvers(steps).optimize(objective).astype(int)
        their_seconds = time.process_time() - began
        theirs = gs.evaluate_partition(cut("cost"), graph, labels)
        began = time.process_time()
        ours = gs.partition(graph, cost=cut("cost")).value
        seconds = time.process_time() - began
        figures = f"{theirs:.1f} | {their_seconds:.2f} | {ours:.1f} | {seconds:.2f}"
        print(f"| {name} | {graph.n_edges} | {figures} |", flush=True)


def main() -> None:
    """Print the tables."""
    tables = {"binary": compare_binary, "plain": compare_plain, "lifted": compare_lifted}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=list(tables))
    options = parser.parse_args()
    for name, compare in tables.items():
        if options.only in (None, name):
            compare(options.seed)
            print()


if __name__ == "__main__":
    main()
