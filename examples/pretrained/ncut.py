"""A figure with no training at all: the least Ncut of the patches that DINOv2 finds alike.

It needs the extra `pretrained`, and downloads 88 MB once.

python examples/pretrained/ncut.py [PICTURE.png]
"""

import sys

import numpy as np
from PIL import Image
from skimage import data, transform

import graphseg as gs
from graphseg.image.drawing import overlay

photo = data.astronaut()

patches = gs.pretrained_features(photo)
rows = patches.reshape(-1, 384) - patches.mean(axis=(0, 1))
alike = np.corrcoef(rows) > 0.1
side = gs.minimize(gs.costs.ncut(), alike | alike.T).mask.reshape(patches.shape[:2])
figure = transform.resize(side != side[0, 0], photo.shape[:2])

output = sys.argv[1] if len(sys.argv) > 1 else "pretrained_ncut.png"
Image.fromarray(overlay(photo, figure)).save(output)
print(f"Wrote {output}")
