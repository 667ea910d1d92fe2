"""Label scikit-learn's 1,797 digits from five examples of each.

Prints: over 90% of the other digits are right: True
"""

import matplotlib.pyplot as plt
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
print(f"over 90% of the other digits are right: {is_right.mean() > 0.9} ({is_right.mean():.1%})")

# Row d shows 24 digits, drawn at random from those that were given the label d.
rows = [rng.choice(images[found.labels == digit], 24, replace=False) for digit in range(10)]
sheet = np.block([list(np.pad(row.reshape(-1, 8, 8), [(0, 0), (1, 1), (0, 0)])) for row in rows])
plt.imsave("label_digits.png", sheet.repeat(3, axis=0).repeat(3, axis=1), cmap="gray_r")
