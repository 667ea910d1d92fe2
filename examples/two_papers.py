"""Run Superpixel Cut (2016) and Segmentation by Aggregating Superpixels (2012) as published."""

import matplotlib.pyplot as plt
from skimage import data

import graphseg as gs

photo = data.coffee()[::2, ::2]  # Rachel Michetti, CC0

# Superpixel Cut proposes several figures, and leaves the choice among them to you.
hypotheses = gs.superpixel_cut(photo, n_hypotheses=5)
segments = gs.sas(photo, n_segments=6)

panels = {f"Superpixel Cut, hypothesis {n}": each.mask for n, each in enumerate(hypotheses, 1)}
panels["SAS, 6 segments"] = segments
_, axes = plt.subplots(2, 3, figsize=(8, 4.1), layout="constrained")
for ax, (title, regions) in zip(axes.flat, panels.items(), strict=False):
    gs.plot.segmentation(photo, regions, ax=ax).set_title(title, size=10)
plt.savefig("two_papers.png")
