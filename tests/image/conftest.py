import importlib.util
import os

import numpy as np
import pytest

from graphseg.image.models.backbone import load_weights, weights

MUST_RUN = os.environ.get("GRAPHSEG_TEST_PRETRAINED") == "1"


@pytest.fixture
def extra():
    if not MUST_RUN and not all(map(importlib.util.find_spec, ["huggingface_hub", "safetensors"])):
        pytest.skip("needs the extra 'pretrained'")


@pytest.fixture
def published(extra):
    """The file of DINOv2's real weights."""
    if not MUST_RUN and weights.cached_file() is None:
        pytest.skip("the weights are not cached; GRAPHSEG_TEST_PRETRAINED=1 downloads them")
    load_weights()
    return weights.cached_file()


@pytest.fixture
def large_photo():
    """A photo that `segment` shrinks, and its disc."""
    rows, columns = np.indices((601, 803))
    disc = np.hypot(rows - 280, columns - 280) < 180
    texture = 8 * np.sin(rows / 3) * np.sin(columns / 3)
    return np.where(disc[..., None], (200, 60, 40), (40, 90, 160)) + texture[..., None], disc
