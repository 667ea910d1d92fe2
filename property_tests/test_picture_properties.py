import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from graphseg.image.picture import as_picture

IMAGES = arrays(np.uint8, (12, 20, 3)).filter(np.ptp)


@given(IMAGES)
def test_the_type_does_not_change_a_bit(image):
    for stored in (
        image / 255,
        image.astype(np.float32),
        image.astype(np.int64),
        image.astype(">u2") * 257,
        np.dstack([image / 255, np.ones((12, 20))]),
    ):
        assert np.array_equal(as_picture(stored).values, as_picture(image).values)


@given(IMAGES, st.floats(1e-3, 1e9), st.floats(-1e4, 1e4))
def test_a_factor_and_an_offset_change_only_the_rounding(image, factor, offset):
    moved = as_picture(image * factor + offset)
    assert np.allclose(moved.values, as_picture(image).values, rtol=0, atol=2e-5)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=3, max_side=12)), st.integers(1, 200))
def test_shrinking_fits_and_keeps_the_mean(image, max_pixels):
    picture = as_picture(image, channel_axis=None)
    small = picture.shrunk(max_pixels)
    assert math.prod(small.shape) <= max_pixels
    assert math.isclose(small.values.mean(), picture.values.mean(), abs_tol=1e-5)
