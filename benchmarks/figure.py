"""Quality, speed and memory of the figure-ground methods, beside OpenCV's GrabCut.

python benchmarks/figure.py DATA [PART ...] [--every N] [--images N]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for training.datasets

from figure_ground import ablation, clicks, comparison, quality, speed
from parts import run

PARTS = {
    "default": quality.default,
    "pretrained": quality.pretrained,
    "few": quality.few_photos,
    "paper": quality.paper,
    "costs": comparison.costs,
    "grabcut": quality.peer,
    "speed": speed.photos,
    "large": speed.large,
    "ablation": ablation.steps,
    "hints": clicks.hints,
    "clicks": clicks.with_previous,
    "strokes": clicks.strokes_alone,
}


if __name__ == "__main__":
    run(__doc__, PARTS)
