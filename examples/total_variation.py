"""Denoise a photo by total variation, exactly, with one parametric cut.

The u that minimises sum((u - f)**2) / 2 + weight * sum(|u[i] - u[j]|) over neighbours has, as its
set {u < λ}, the minimiser of weight * cut(S) + the sum over S of f - λ. So u is the levels.

Prints: denoised: 29 dB
"""

import numpy as np
from skimage import data, io, metrics, util

import graphseg as gs


def denoise(image, weight):
    graph = gs.pixel_graph(image).with_weights("length")
    return graph.to_image(gs.parametric_cut(graph, offset=image / weight, slope=1 / weight))


if __name__ == "__main__":
    clean = util.img_as_float(data.camera())
    noisy = clean + np.random.default_rng(0).normal(0, 0.1, clean.shape)
    denoised = denoise(noisy, weight=0.07)
    for name, image in (("noisy", noisy), ("denoised", denoised)):
        print(f"{name}: {metrics.peak_signal_noise_ratio(clean, image):.0f} dB")
    io.imsave("total_variation.png", util.img_as_ubyte(np.hstack([noisy, denoised]).clip(0, 1)))
