"""Figure and ground: the 2016 paper's `superpixel_cut`, the default `figure_ground`, and its model.

A `scene` divides a photo into regions with `features`, weighs their boundaries by `outline`, and
gives each a `saliency`, to which the user's features add `evidence`. `figure_graph` is the result.
`proposals` cuts that graph and ranks the sets, and `refinement` moves their outlines onto the
pixels' edges. `strokes` correct the outcome, and `candidates` puts these steps together.
"""

from graphseg.image.figure.figure_graph import figure_graph
from graphseg.image.figure.figure_ground import figure_ground
from graphseg.image.figure.fitting import fit_model
from graphseg.image.figure.hypothesis import Hypothesis
from graphseg.image.figure.superpixel_cut import superpixel_cut

__all__ = ["Hypothesis", "figure_graph", "figure_ground", "fit_model", "superpixel_cut"]
