"""A figure with no training at all: the least Ncut of the patches that DINOv2 finds alike.

Any one cut parts a photo in two, so it suits one object on a plain ground. It needs the
extra `pretrained`, and downloads 88 MB once.
"""

import numpy as np
from PIL import Image
from skimage import data, transform

import graphseg as gs
from graphseg.image.drawing import overlay

photo = data.coffee()

patches = gs.pretrained_features(photo)
alike = np.corrcoef(patches.reshape(-1, 384)) > 0.45
least = gs.minimize(gs.costs.ncut(), alike | alike.T)
side = least.mask.reshape(patches.shape[:2])
figure = transform.resize(side != side[0, 0], photo.shape[:2])

Image.fromarray(overlay(photo, figure)).save("pretrained_ncut.png")
print("Wrote pretrained_ncut.png")
