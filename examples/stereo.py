"""Find depth from two views, with a proof of how near the labelling is to the best.

A label is a disparity: how far a pixel shifts between the views. A pixel pays for how unlike its
match it is, and two neighbours for their difference in disparity, up to a limit.

Prints: within 1% of the optimum
"""

import math

import matplotlib.pyplot as plt
import numpy as np
from skimage import color, data, transform

import graphseg as gs

SHRINKING = 3
DISPARITIES = np.arange(64 // SHRINKING)


def census(grey):
    """Describe each pixel by which of those around it are darker."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(grey, 2, "edge"), (5, 5))
    return windows < grey[..., None, None]


views = data.stereo_motorcycle()[:2]
left, right = (transform.rescale(color.rgb2gray(view), 1 / SHRINKING) for view in views)
own, other = census(left), census(right)
mismatch = np.dstack([(own != np.roll(other, d, axis=1)).sum(axis=(2, 3)) for d in DISPARITIES])

graph = gs.pixel_graph(left)
is_smooth = abs(left.flat[graph.tails] - left.flat[graph.heads]) < 0.04
graph = graph.with_weights(np.where(is_smooth, 4, 2))
table = abs(np.subtract.outer(DISPARITIES, DISPARITIES)).clip(max=4)
result = gs.partition(graph, unary=mismatch.clip(max=12), pairwise=table)
print(f"within {math.ceil(100 * (result.value / result.lower_bound - 1))}% of the optimum")

figure, axes = plt.subplots(1, 3, figsize=(12, 3), layout="constrained")
panels = {
    "left view": views[0],
    "each pixel alone": mismatch.argmin(axis=2),
    "with the table": graph.to_image(result.labels),
}
for ax, (title, image) in zip(axes, panels.items(), strict=True):
    ax.imshow(image, cmap="turbo")
    ax.set_title(title)
    ax.axis("off")
figure.savefig("stereo.png")
