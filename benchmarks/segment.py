"""Quality and speed of `sas`, `segment` and `transfer_cut`, and a check of the measures.

python benchmarks/segment.py DATA [PART ...] [--every N] [--images N]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for training.datasets

from parts import run
from segmentation import markers, micrographs, quality, scans, speed, structure

PARTS = {
    "measures": quality.measures,
    "sas": quality.sas,
    "segment": quality.segment,
    "peer": quality.peer,
    "markers": markers.markers,
    "grey": quality.grey,
    "micrographs": micrographs.micrographs,
    "marked": micrographs.marked,
    "scans": scans.scans,
    "structure": structure.structure,
    "wide": structure.wide,
    "photo": speed.photo,
    "large": speed.large,
    "transfer": speed.transfer,
}


if __name__ == "__main__":
    run(__doc__, PARTS)
