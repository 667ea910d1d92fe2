import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from graphseg.image.picture import as_picture
from graphseg.image.reading import read_image, read_picture

RNG = np.random.default_rng(0)
RGB = np.kron(RNG.integers(0, 256, (2, 3, 3)), np.ones((16, 16, 1))).astype(np.uint8)
DEEP = RNG.integers(0, 65536, (32, 48), dtype=np.uint16)
BANDS = RNG.integers(0, 4096, (32, 48, 6), dtype=np.uint16)
# How to show what is stored, for each value of the orientation tag.
SHOWN = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: np.rot90,
}


@pytest.mark.parametrize("orientation", SHOWN)
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.jpg", {}), ("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"})],
)
def test_images_are_upright(tmp_path, orientation, name, options):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / name, exif=exif, **options)
    image, expected = read_image(tmp_path / name), SHOWN[orientation](RGB)
    assert image.shape == expected.shape
    assert np.abs(image.astype(int) - expected).mean() < 6


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tif"),
        ("P", "a.png"),
        ("P", "a.gif"),
        ("P", "a.tif"),
    ],
)
def test_true_colours(tmp_path, mode, name):
    Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
    image = read_image(tmp_path / name)
    assert image.shape == RGB.shape
    assert np.abs(image.astype(int) - RGB).mean() < 3


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"})]
)
def test_sixteen_bit_grey_is_kept(tmp_path, name, options):
    Image.fromarray(DEEP).save(tmp_path / name, **options)
    assert np.array_equal(read_image(tmp_path / name), DEEP)


def test_a_tiff_that_holds_a_jpeg(tmp_path):
    Image.fromarray(RGB).convert("YCbCr").save(tmp_path / "a.tif", compression="jpeg", quality=95)
    assert np.abs(read_image(tmp_path / "a.tif").astype(int) - RGB).mean() < 3


@pytest.mark.parametrize("grey", [RGB[..., 0], DEEP])
def test_a_tiff_in_which_zero_is_white(tmp_path, grey):
    tifffile.imwrite(tmp_path / "a.tif", ~grey, photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif"), grey)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (BANDS, {}),
        (BANDS, {"planarconfig": "contig", "compression": "zlib"}),
        (np.moveaxis(BANDS, -1, 0), {"planarconfig": "separate"}),
        (np.moveaxis(BANDS, -1, 0), {"imagej": True, "metadata": {"axes": "CYX"}}),
    ],
)
def test_bands_come_last(tmp_path, stored, options):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.array_equal(read_image(tmp_path / "a.tif"), BANDS)
    expected = as_picture(BANDS, channel_axis=-1)
    assert np.array_equal(read_picture(tmp_path / "a.tif").values, expected.values)


def test_a_fourth_band_tagged_as_alpha_is_kept(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", BANDS[..., :4], photometric="rgb")
    assert read_picture(tmp_path / "a.tif").n_channels == 4


def test_stacks_are_volumes_however_they_were_saved(tmp_path):
    stack = np.ascontiguousarray(np.moveaxis(BANDS, -1, 0))
    tifffile.imwrite(tmp_path / "whole.tif", stack)
    for plane in stack:
        tifffile.imwrite(tmp_path / "appended.tif", plane, append=True)
    first, *rest = map(Image.fromarray, stack)
    first.save(tmp_path / "lzw.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_image(path), stack)
        assert read_picture(path).shape == stack.shape
        assert read_picture(path, planes_are_bands=True).n_channels == len(stack)


def test_soft_alpha_is_alpha_when_the_file_says_so(tmp_path):
    alpha = RNG.integers(0, 200, RGB.shape[:2], dtype=np.uint8)
    Image.fromarray(np.dstack([RGB, alpha])).save(tmp_path / "a.png")
    picture = read_picture(tmp_path / "a.png")
    assert picture.n_channels == 3
    assert np.array_equal(picture.mask, alpha > 0)


@pytest.mark.parametrize("marker", [-9999, np.nan, np.finfo(np.float32).min])
def test_a_geotiff_marks_its_gaps(tmp_path, marker):
    heights = np.where(DEEP > 9999, DEEP * 1.0, marker).astype(np.float32)
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, str(marker))])
    assert np.array_equal(read_picture(tmp_path / "a.tif").mask, DEEP > 9999)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    path = (tmp_path / "broken").with_suffix(suffix)
    Image.fromarray(RNG.integers(0, 256, (64, 64), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="broken"):
        read_image(path)


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"imagej": True}])
def test_a_truncated_stack_is_refused_not_shortened(tmp_path, options):
    path = tmp_path / "broken.tif"
    tifffile.imwrite(path, np.moveaxis(BANDS, -1, 0), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="broken"):
        read_image(path)


@pytest.mark.parametrize("side", [13_300, 10**6])
def test_a_huge_header_is_refused(tmp_path, side):
    Image.new("L", (4, 4)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    tifffile.imwrite(tmp_path / "a.tif", DEEP, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            tiff.pages[0].tags[tag].overwrite(side)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="at most 175,000,000 pixels"):
            read_image(path)
