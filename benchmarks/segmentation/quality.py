"""How well the segmentations agree with people's."""

import collections

import numpy as np
from scipy.io import loadmat
from skimage import color

import graphseg as gs
from graphseg.image.aggregation import felzenszwalb_layers, mean_shift_layers, merge_tree
from training.datasets import read_truths

from .bsds import HEADER, MODELS, Tally, authors_counts, mean_and_error, photos, show, slic_ncut


def measures(data, chosen):
    """Compare with the official benchmark's output for its five sample images."""
    folder = data / "bsds/metric_check"
    regions, coverings, boundaries = (
        np.loadtxt(folder / "expected" / f"eval_{name}.txt")
        for name in ("RI_VOI_thr", "cover_th", "bdry_thr")
    )
    official = np.column_stack([regions[:, 1:], coverings[:, 1], boundaries[:, 3]])
    tallies = [Tally() for _ in official]
    for path in sorted((folder / "segs").glob("*.mat")):
        truths = read_truths(folder / "groundTruth" / path.name)
        for tally, labels in zip(tallies, loadmat(path)["segs"][0], strict=True):
            tally.add(labels, truths)
    errors = np.abs(np.array([tally.figures() for tally in tallies])[:, [0, 1, 4, 5]] - official)
    for name, error in zip(("PRI", "VoI", "covering", "boundary F"), errors.max(0), strict=True):
        print(f"{name}: at most {error:.1e} from the official figure, over five scales")
    # The official files have six digits, and their boundary matching is randomised.
    if (errors > [1e-5, 1e-5, 1e-5, 0.01]).any():
        raise SystemExit("the measures disagree with the official benchmark")


def sas(data, chosen):
    counts = authors_counts(data)
    tallies = collections.defaultdict(Tally)
    for number, image, truths in photos(data, ["train", "val"], chosen):
        shifted = mean_shift_layers(image)
        felzenszwalb = felzenszwalb_layers(image)
        for name, layers in {
            "sas": shifted + felzenszwalb,
            "sas, mean shift only": shifted,
            "sas, Felzenszwalb only": felzenszwalb,
        }.items():
            tallies[name].add(gs.sas(image, counts[number], layers=layers), truths)
        # The authors chose their k on their own output, whose segments differ from ours.
        near = range(max(counts[number] - 1, 1), counts[number] + 2)
        tried = [gs.sas(image, k, layers=shifted + felzenszwalb) for k in near]
        best = max(tried, key=lambda labels: gs.metrics.pri(labels, truths))
        tallies["sas, best of k and k ± 1 (uses the truth)"].add(best, truths)
    print(f"BSDS300, {len(tallies['sas'].scores)} images, the authors' k for each\n{HEADER}")
    for name, tally in tallies.items():
        show(name, tally.figures())
    show("published: SAS", [0.8319, 1.6849, 0.1779, 11.29, 0.62, 0.64])
    show("published: SAS, mean shift only", [0.7991, 1.9320, 0.2222, 15.37])


def segment(data, chosen):
    tallies = collections.defaultdict(Tally)
    counts = []
    for _, image, truths in photos(data, ["val"], chosen):
        for name, model in MODELS.items():
            tree = merge_tree(image, model=model)
            tallies[name].add(tree.cut(), truths)
            if model is None:
                tallies["segment, n_segments=10"].add(tree.cut(10), truths)
                counts.append(tree.cut().max())
    print(f"val, {len(counts)} images, no use of the truth\n{HEADER}")
    for name, tally in tallies.items():
        show(name, tally.figures())
    show("quoted: gPb-UCM at threshold 0.2", [0.792, 1.740, None, None, 0.585])
    print(f"segments: least {min(counts)}, median {np.median(counts):g}, most {max(counts)}")
    if len(MODELS) > 1:
        each = [np.column_stack([tallies[name].scores, tallies[name].coverings]) for name in MODELS]
        for name, changes in zip(HEADER.split(), (each[1] - each[0]).T, strict=False):
            print(f"{name}, change with DINOv2: {mean_and_error(changes)}")


def grey(data, chosen):
    tallies = collections.defaultdict(Tally)
    counts = collections.defaultdict(list)
    for _, image, truths in photos(data, ["val"], chosen):
        for model in "photo", "scan":
            labels = gs.segment(color.rgb2gray(image), model=model)
            tallies[model].add(labels, truths)
            counts[model].append(labels.max())
    print(f"val in grey, {len(counts['scan'])} images\n{HEADER}")
    for model, tally in tallies.items():
        show(f"{model}, a median of {np.median(counts[model]):g} segments", tally.figures())


def peer(data, chosen):
    tally = Tally()
    for _, image, truths in photos(data, ["val"], chosen):
        tally.add(slic_ncut(image), truths)
    print(f"val, {len(tally.scores)} images\n{HEADER}")
    show("scikit-image: slic, cut_normalized", tally.figures())
