"""The comparison of Yang and Rosenhahn (2016): several costs on the same superpixel graphs."""

from collections import Counter, defaultdict

import numpy as np

import graphseg as gs
from examples.compare_costs import COSTS, proof
from figure_ground.quality import first_and_best, mean_scores
from training import datasets


def costs(data, chosen):
    """Score each cost's hypotheses, and count what was proved of the first."""
    print(
        "| data | cost | first: accuracy | IoU | best of 10: accuracy | IoU "
        "| proved least | of those, at cost 0 | median bound / cost of the rest |"
    )
    print("|---" * 9 + "|")
    for dataset in (datasets.horses, datasets.ecssd):
        pairs = dataset(data, "test")[chosen]
        rows, ratios = defaultdict(list), defaultdict(list)
        n_exact, n_free = Counter(), Counter()
        for pair in pairs:
            image, truth = datasets.read_pair(*pair)
            for name, cost in COSTS.items():
                found = gs.superpixel_cut(image, cost=cost)
                rows[name].append(first_and_best([h.mask for h in found], truth))
                if found[0].solution is not None:
                    is_least, bound = proof(cost, found[0])
                    n_exact[name] += is_least
                    n_free[name] += found[0].solution.value == 0
                    if not is_least:
                        ratios[name].append(max(bound, 0) / found[0].solution.value)
        for name, scores in rows.items():
            rest = f"{np.median(ratios[name]):.2f}" if ratios[name] else ""
            print(
                f"| {dataset.__name__} ({len(pairs)}) | {name} | {mean_scores(scores)} "
                f"| {n_exact[name]} | {n_free[name]} | {rest} |",
                flush=True,
            )
