"""Compose a cost from a map of colour and two strokes, and cut a photo with it.

Prints: EXACT
"""

import numpy as np
from PIL import Image
from skimage import color, data

import graphseg as gs
from graphseg.costs import cut, mass
from graphseg.image.drawing import overlay

photo = data.astronaut()  # Eileen Collins; NASA, public domain
orange = (color.rgb2lab(photo)[..., 1:].min(axis=-1) - 20) / 100  # positive where a and b are high
suit, flag = np.zeros((2, *orange.shape), bool)
suit[300:420, 80:86] = flag[190:196, 10:100] = True

graph = gs.superpixel_graph(photo, 800)
found = gs.minimize(3 * cut() - mass(orange), graph, include=suit, exclude=flag)
print(found)

stroked = photo.copy()
stroked[suit], stroked[flag] = (0, 255, 0), (0, 255, 255)
panels = [stroked, overlay(photo, orange > 0), overlay(photo, graph.to_mask(found))]
Image.fromarray(np.hstack(panels)).save("cost_on_a_photo.png")
print("Wrote cost_on_a_photo.png: the strokes, a threshold of the map, and the minimiser.")
