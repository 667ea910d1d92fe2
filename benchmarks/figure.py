"""Quality, speed and memory of the figure-ground methods, beside OpenCV's GrabCut.

python benchmarks/figure.py DATA [PART ...] [--every N] [--images N]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for training.datasets

from figure_ground import ablation, comparison, quality, speed
from parts import run

PARTS = {
    "default": quality.default,
    "paper": quality.paper,
    "costs": comparison.costs,
    "grabcut": quality.peer,
    "speed": speed.photos,
    "large": speed.large,
    "ablation": ablation.steps,
    "hints": ablation.hints,
}


if __name__ == "__main__":
    run(__doc__, PARTS)
