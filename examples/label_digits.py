"""Label scikit-learn's 1,797 digits from five examples of each.

Prints: 50 labels given; 9
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph

import graphseg as gs
from graphseg import costs

images, truth = load_digits(return_X_y=True)
nearest = kneighbors_graph(images, 10)
rng = np.random.default_rng(0)
seeds = {
    int(node): digit
    for digit in range(10)
    for node in rng.choice(np.flatnonzero(truth == digit), 5, replace=False)
}

# With so few seeds, the lightest multiway cut would hug them. Ncut asks for large clusters too.
found = gs.partition(nearest + nearest.T, cost=costs.ncut(), seeds=seeds)
is_right = np.delete(found.labels == truth, list(seeds))
print(f"{len(seeds)} labels given; {is_right.mean():.1%} of the other digits are right")
