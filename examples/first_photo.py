"""Find the figure and the segments of a photo, and draw them."""

import numpy as np
import skimage.data
from PIL import Image

import graphseg as gs
from graphseg.image.drawing import overlay

print("The first run compiles the solver, and takes longer than later ones.")

photo = skimage.data.astronaut()  # Eileen Collins; NASA, public domain
figure = gs.figure_ground(photo)[0].mask
labels = gs.segment(photo)

panels = [photo, overlay(photo, figure), overlay(photo, labels)]
Image.fromarray(np.hstack(panels)).save("first_photo.png")
print(f"Wrote first_photo.png: the photo, its figure and its {labels.max()} segments.")
