"""Five costs on the same superpixel graphs, as Yang and Rosenhahn (2016) compare them.

For each photo, the first row cuts the paper's graph. Closed contours break it into pieces, so every
cost reaches 0. The second row cuts the graph of `figure_ground`, which is connected.
"""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, volume
from graphseg.image.drawing import overlay

COSTS = {
    "cut": cut(),
    "ratio cut": costs.ratio_cut(),
    "Ncut": costs.ncut(),
    "closure": costs.closure(),
    "superpixel cut": (cut() + mass("border")) / volume(),
}


def proof(cost, hypothesis):
    """Return whether a hypothesis is proved least, and the bound. A chain's sets claim nothing."""
    found = hypothesis.solution
    least = found if found.lower_bound > -math.inf else gs.minimize(cost, found.graph)
    is_least = least.guarantee is gs.Guarantee.EXACT and math.isclose(found.value, least.value)
    return is_least, least.lower_bound


def panel(method, photo, name):
    """The cost's first hypothesis, over its name and what was proved."""
    best = method(photo, cost=COSTS[name], n_hypotheses=1)[0]
    is_least, bound = proof(COSTS[name], best)
    proved = "proved least" if is_least else f"bound {bound:.2g}"
    print(
        f"{name:15}{best.mask.mean():6.1%} of the photo, cost {best.solution.value:.3g}, {proved}"
    )
    tile = Image.fromarray(overlay(photo, best.mask))
    tile = ImageOps.expand(ImageOps.contain(tile, (220, 220)), (3, 3, 3, 24), "white")
    caption = f"{name}: {proved}"
    ImageDraw.Draw(tile).text((4, tile.height - 22), caption, "black", ImageFont.load_default(15))
    return tile


if __name__ == "__main__":
    photos = [data.coffee(), data.camera()]
    rows = [
        np.hstack([panel(method, photo, name) for name in COSTS])
        for photo in photos
        for method in (gs.superpixel_cut, gs.figure_ground)
    ]
    Image.fromarray(np.vstack(rows)).save("compare_costs.png")
    print("Wrote compare_costs.png")
