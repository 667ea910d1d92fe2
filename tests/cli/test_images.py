import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

import graphseg as gs
from graphseg.cli import main
from graphseg.cli.encoding import encoded
from graphseg.image.reading import read_raster
from graphseg.image.reading.raster import Grid, Raster

DISC = np.hypot(*np.ogrid[-24:24, -32:32]) < 14
PHOTO = np.where(DISC[..., None], [220, 40, 30], [40, 120, 60]).astype(np.uint8)
STEP = np.where(np.indices((24, 24))[1] < 11, 60, 180).astype(np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, array, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(name, **options)


def run(command):
    return main(command.split())


def listing(folder="."):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def snapshot():
    return {name: Path(name).read_bytes() for name in listing()}


def test_figure_writes_each_kind_of_output():
    save("a.png", PHOTO)
    assert run("figure a.png -o m.png --cutout c.png --overlay o.jpg --sheet s.png") == 0
    mask = gs.read_image("m.png")
    assert set(np.unique(mask)) == {0, 255}
    assert gs.metrics.iou(mask > 0, DISC) > 0.9
    assert np.array_equal(gs.read_image("c.png"), np.dstack([PHOTO * (mask > 0)[..., None], mask]))
    assert gs.read_image("o.jpg").shape == PHOTO.shape
    assert gs.read_image("s.png").shape[1] > 320


def test_strokes_correct_a_previous_mask():
    rows, columns = np.indices(DISC.shape)
    speck = (rows < 4) & (columns < 4)
    save("a.png", PHOTO)
    save("dot.png", (rows == 24) & (columns == 39))
    for previous in (DISC & (columns < 32) | speck, rows < 0):
        save("before.png", previous)
        assert run("figure a.png --previous before.png --foreground dot.png -o m.png") == 0
        assert gs.metrics.iou(gs.read_image("m.png") > 0, DISC | previous) > 0.98
    save("before.png", (4 * columns).astype(np.uint8))
    assert run("figure a.png --previous before.png --foreground dot.png -o m.png") == 1


def test_the_papers_methods():
    save("a.png", PHOTO)
    assert run("figure a.png --method paper -o m.png") == 0
    assert np.array_equal(gs.read_image("m.png") > 0, gs.superpixel_cut(PHOTO)[0].mask)
    assert run("segment a.png --method paper -k 2 -o l.png") == 0
    assert np.array_equal(gs.read_image("l.png"), gs.sas(PHOTO, 2))


def test_strokes_and_a_box_are_obeyed():
    save("a.png", PHOTO)
    light, layer = np.zeros(DISC.shape, np.uint8), np.zeros((*DISC.shape, 4), np.uint8)
    light[5:8, 5:8] = 255
    layer[22:26, 30:34, 3] = 255  # a black stroke on a transparent layer
    save("in.png", light)
    save("out.png", layer)
    assert (
        run("figure a.png -o m.png --foreground in.png --background out.png --box 2 2 40 36") == 0
    )
    mask = gs.read_image("m.png") > 0
    assert mask[5:8, 5:8].all()
    assert not (mask[22:26, 30:34].any() or mask[40:].any() or mask[:, 36:].any())


def test_labels_do_not_wrap():
    save("a.png", np.random.default_rng(0).integers(0, 256, (40, 40, 3), dtype=np.uint8))
    assert run("segment a.png -k 300 -o l.png") == 0
    assert np.unique(gs.read_image("l.png")).tolist() == list(range(1, 301))


def test_a_volume_goes_to_a_tiff(capsys):
    tifffile.imwrite("v.tif", np.stack([STEP] * 5))
    assert run("segment v.tif -k 2 -o l.png") == 1
    assert ".tif" in capsys.readouterr().err
    assert run("segment v.tif -k 2 -o out/") == run("segment v.tif -k 2 -o out/") == 0
    assert "1 skipped" in capsys.readouterr().err
    labels = gs.read_image("out/v.tif")
    assert np.array_equal(labels == labels[0, 0, 0], np.stack([STEP == 60] * 5))
    assert run("segment v.tif -k 2 -o .") == run("segment v.tif -k 2 -o . --overwrite") == 1
    assert np.array_equal(gs.read_image("v.tif")[0], STEP)


def test_no_data_gets_label_zero(capsys):
    tifffile.imwrite("a.tif", np.where(np.eye(24), np.nan, STEP))
    assert run("segment a.tif -o l.png") == 1
    assert "--no-data nan" in capsys.readouterr().err
    save("data.png", np.eye(24) == 0)
    for option in "--no-data nan", "--mask data.png":
        assert run(f"segment a.tif -o l.png {option}") == 0
        assert np.array_equal(gs.read_image("l.png") == 0, np.eye(24))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("segment absent.png -o l.png", "absent.png: No such file"),
        ("segment broken.png -o l.png", "broken.png: "),
        ("segment in/a.png", "nothing to write"),
        ("segment in/a.png -o in/../in/a.png", "never overwritten"),
        ("segment in/a.png -o link.png", "never overwritten"),
        ("segment in/a.png -o in", "never overwritten"),
        ("segment in -o in", "folder of their own"),
        ("segment in -o l.png", "must be a folder"),
        ("segment in/a.png -o l.jpg", "must end in"),
        ("segment in/a.png -o l.png --overlay l.png", "one name"),
        ("segment in/a.png -o l.png --overlay broken.png/o.png", "broken.png/o.png"),
        ("segment in/a.png -o l.png --method paper", "-k"),
        ("figure in/a.png -o broken.png --foreground broken.png", "never overwritten"),
        ("figure in/a.png -o m.png --method paper --box 1 1 5 5", "takes no"),
        ("figure in/a.png -o m.png --features broken.png", "broken.png: not an array"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(capsys, command, cause):
    save("in/a.png", STEP)
    os.link("in/a.png", "link.png")
    Path("broken.png").write_text("not an image")
    before = snapshot()
    assert run(command) == 1
    err = capsys.readouterr().err
    assert cause in err
    assert err.count("\n") == 1
    assert snapshot() == before


def test_a_folder_goes_on_past_a_bad_file_and_names_do_not_clash(capsys):
    for name in "a.png", "a.bmp", "b.png", "b-overlay.png", "sub/b.png", ".hidden.png":
        save(f"in/{name}", STEP)
    Path("in/bad.jpg").write_text("not an image")
    Path("in/notes.txt").write_text("not an image")
    for summary in "5 done, 0 skipped, 1 failed", "0 done, 5 skipped, 1 failed":
        assert run("segment in -o in/out --overlay in/out") == 1
        *lines, last = capsys.readouterr().err.splitlines()
        (failure,) = (line for line in lines if not line.endswith("model scan"))
        assert "bad.jpg" in failure
        assert f"{summary}, 2 passed over (1 hidden, 1 .txt)" in last
    assert len(listing("in/out")) == 10
    assert {"a.bmp.png", "a.png.png", "sub/b.png", "sub/b-overlay.png"} < set(listing("in/out"))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("grey.png", "grey.png: model scan"),
        ("grey.png --model photo", "grey.png: model photo"),
        ("colour.png", "colour.png: model photo, shrunk from 60×40 to 30×20"),
        ("colour.png --model scan", "colour.png: model scan"),
        ("planes.tif --bands", "planes.tif: model scan"),
        ("grey.png --method paper -k 2", "grey.png: SAS"),
        ("grey.png -q", None),
    ],
)
def test_segment_says_which_model_ran(options, said, capsys, monkeypatch):
    monkeypatch.setattr("graphseg.image.aggregation.photos.model.MAX_PHOTO_PIXELS", 600)
    colour = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)
    Image.fromarray(colour).save("colour.png")
    Image.fromarray(colour[:20, :20, 0]).save("grey.png")
    tifffile.imwrite("planes.tif", np.moveaxis(colour, -1, 0), photometric="minisblack")
    assert run(f"segment {options} -o labels.png") == 0
    assert capsys.readouterr().err == (f"graphseg: {said}\n" if said else "")


def test_a_rerun_redoes_whatever_is_stale(capsys):
    def redone(options):
        assert run(f"segment in -o out {options}") == 0
        return "1 done" in capsys.readouterr().err

    save("in/a.bmp", STEP)
    assert redone("-k 2")
    assert not redone("-k 2 -j 2")
    assert redone("-k 3")
    assert gs.read_image("out/a.png").max() == 3

    before = Path("in/a.bmp").stat()
    save("in/a.bmp", STEP.T)  # of the same size and, below, the same date
    os.utime("in/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone("-k 3")

    whole = Path("out/a.png").read_bytes()
    Path("out/a.png").write_bytes(whole[:-20])
    assert redone("-k 3")
    assert Path("out/a.png").read_bytes() == whole

    for column in 0, 1:
        save("data.png", np.indices(STEP.shape)[1] > column)
        assert redone("-k 3 --mask data.png")


def test_a_folder_keeps_files_that_came_from_elsewhere(capsys):
    save("monday/a.png", STEP)
    save("tuesday/a.png", STEP.T)
    save("truths/a.png", STEP > 99)
    save("small/a.png", STEP[:9] > 99)
    assert run("segment monday -o out") == 0
    before = snapshot()
    assert run("segment tuesday -o out") == run("segment monday -o small") == 1
    assert run("figure monday -o tuesday") == 1
    assert capsys.readouterr().err.count("--overwrite") == 3
    assert run("segment monday -o truths") == 0  # it could be a correction
    assert "truths/a.png was corrected, or is not ours, so it is kept" in capsys.readouterr().err
    assert snapshot() == before
    assert run("segment tuesday -o out --overwrite") == 0
    assert snapshot() != before


def correct(path, *, keeps_notes=True):
    """Paint on an output, as an editor would."""
    pixels = gs.read_image(path)
    pixels[:3] = 9
    if path.endswith(".tif"):
        with tifffile.TiffFile(path) as tiff:
            software = tiff.pages.first.software if keeps_notes else "editor"
        tifffile.imwrite(path, pixels, software=software, metadata=None, byteorder=">")
    else:
        notes = PngImagePlugin.PngInfo()
        with Image.open(path) as image:
            if keeps_notes:
                notes.add_text("graphseg", image.text["graphseg"])
        save(path, pixels, pnginfo=notes)


@pytest.mark.parametrize("keeps_notes", [True, False])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("segment a.png -o out/", "out/a.png"),
        ("segment v.tif -o out/", "out/v.tif"),
        ("segment a.png -o l.png", "l.png"),
        ("segment v.tif -o l.tif", "l.tif"),
    ],
)
def test_a_corrected_output_is_kept(capsys, command, output, keeps_notes):
    save("a.png", STEP)
    tifffile.imwrite("v.tif", np.stack([STEP] * 5))
    assert run(f"{command} -k 3") == run(f"{command} -k 2") == 0
    assert gs.read_image(output).max() == 2
    correct(output, keeps_notes=keeps_notes)
    before = snapshot()
    run(f"{command} -k 2")
    capsys.readouterr()
    assert run(f"{command} -k 3") == (0 if command.endswith("/") else 1)
    assert "so it is kept" in capsys.readouterr().err
    assert snapshot() == before
    assert run(f"{command} -k 3 --overwrite") == 0
    assert gs.read_image(output).max() == 3


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.6, 0.99])
def test_a_volume_that_was_cut_short_is_redone(share):
    tifffile.imwrite("v.tif", np.stack([STEP] * 5))
    assert run("segment v.tif -k 2 -o out/") == 0
    whole = Path("out/v.tif").read_bytes()
    Path("out/v.tif").write_bytes(whole[: int(share * len(whole))])
    assert run("segment v.tif -k 2 -o out/") == 0
    assert Path("out/v.tif").read_bytes() == whole


@pytest.mark.parametrize("is_corrected", [False, True])
def test_outputs_of_the_first_release_are_recognised(capsys, monkeypatch, is_corrected):
    monkeypatch.setattr("graphseg.cli.batch.version", lambda _: "0.1.0")
    Path("a.pgm").write_bytes(b"P5 24 24 255\n" + STEP.tobytes())
    notes = PngImagePlugin.PngInfo()
    # As `graphseg segment -k 2` of 0.1.0 wrote it, in another folder.
    notes.add_text(
        "graphseg",
        "6e41e82ead1d05f7c5a0e89022e49367 1caf2c48661585504b1e4059a4b512df "
        "eb11a6ac54b28fb517d6c1cc7355a5f8",
    )
    save("out/a.png", np.uint8(1) + (STEP > 99), pnginfo=notes, compress_level=3)
    if is_corrected:
        correct("out/a.png")
    assert run("segment a.pgm -k 2 -o out") == 0
    assert "1 skipped" in capsys.readouterr().err
    assert run("segment a.pgm -k 3 -o out") == 0
    assert gs.read_image("out/a.png").max() == (9 if is_corrected else 3)


GEOTAGS = {
    33550: ("d", (10.0, 20.0, 0.0)),
    33922: ("d", (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)),
    34735: ("H", (1, 1, 0, 1, 3072, 0, 1, 32633)),
    34737: ("s", "WGS 84 / UTM zone 33N|"),
}


@pytest.mark.parametrize("orientation", [1, 6])
def test_georeferencing_is_kept(orientation):
    tags = [(code, kind, len(value), value) for code, (kind, value) in GEOTAGS.items()]
    tifffile.imwrite("a.tif", STEP[:20], extratags=[*tags, (274, "H", 1, orientation)])
    assert run("segment a.tif -k 2 -o l.tif --overlay o.tif") == 0
    assert run("segment a.tif -k 2 -o out/") == run("segment a.tif -k 2 -o l.tif") == 0
    for name in "o.tif", "l.tif", "out/a.tif":
        with tifffile.TiffFile(name) as tiff:
            page, stored = tiff.pages.first, tiff.asarray()
            assert all(page.tags[code].value == value for code, (_, value) in GEOTAGS.items())
    assert np.array_equal(stored == stored[0, 0], STEP[:20] == 60)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((5, 8, 9, 1), "u1"), ((5, 8, 9, 3), "u1"), ((5, 8, 9, 1), "u4"), ((8, 9, 4), "u2")],
)
@pytest.mark.parametrize("unit", ["um", "cm", None])
def test_a_tiff_of_any_type_holds_the_voxel_size(shape, dtype, unit):
    grid = Grid((3, 0.5, 0.25)[4 - len(shape) :], unit)
    result = Raster(np.ones(shape, dtype), has_alpha=shape[-1] == 4, grid=grid)
    Path("a.tif").write_bytes(encoded(result, Path("a.tif"), ""))
    assert np.array_equal(read_raster("a.tif").pixels, result.pixels)
    assert gs.read_picture("a.tif").spacing == grid.spacing


def test_nifti_labels_keep_the_voxel_size_or_the_affine(capsys):
    nibabel = pytest.importorskip("nibabel")
    affine = np.array([[0, -0.5, 0, 7], [2, 0, 0, 8], [0, 0, 0.25, 9], [0, 0, 0, 1]])
    Path("in").mkdir()
    nibabel.save(nibabel.Nifti1Image(np.stack([STEP] * 5) / 7, affine, dtype="i2"), "in/v.nii.gz")
    assert run("segment in -k 2 -o out") == run("segment in/v.nii.gz -k 2 -o v.tif") == 0
    with tifffile.TiffFile("v.tif") as tiff:
        assert tiff.imagej_metadata["spacing"] == 2
        assert tiff.pages.first.resolution == (4, 2)
    labels = nibabel.load("out/v.nii.gz")
    assert np.array_equal(labels.affine, affine)
    assert np.array_equal(labels.dataobj, gs.read_image("v.tif"))
    assert run("segment in -k 2 -o out") == 0
    assert "1 skipped" in capsys.readouterr().err
    assert run("segment in -k 3 -o out") == 0
    labels = nibabel.load("out/v.nii.gz")
    assert np.max(labels.dataobj) == 3
    nibabel.save(
        nibabel.Nifti1Image(9 - np.asarray(labels.dataobj), None, labels.header), "out/v.nii.gz"
    )
    before = snapshot()
    assert run("segment in -k 2 -o out") == 0
    assert snapshot() == before


@pytest.mark.parametrize("name", ["c.png", "c.tif"])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_cut_out_keeps_depth_and_profile(name, dtype):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    top = np.iinfo(dtype).max
    photo = PHOTO.astype(dtype) * (top // 255) + 1
    tifffile.imwrite("a.tif", photo, iccprofile=profile)
    assert run(f"figure a.tif -o m.png --cutout {name}") == 0
    mask = gs.read_image("m.png") > 0
    assert np.array_equal(
        imagecodecs.imread(name), np.dstack([photo * mask[..., None], top * mask])
    )
    with Image.open(name) as image:
        assert image.info["icc_profile"] == profile
    assert run(f"figure a.tif --box 9 9 30 30 --cutout {name}") == 0


@pytest.mark.parametrize(
    "strokes",
    [
        np.tile(np.arange(64) // 22, (48, 1)),
        np.tile(np.arange(64) * 4, (48, 1)),
        np.eye(3)[np.tile(np.arange(64) // 32, (48, 1))] * 255,
    ],
    ids=["labels", "probabilities", "colours"],
)
def test_a_file_of_strokes_is_a_mask(capsys, strokes):
    save("a.png", PHOTO)
    save("s.png", strokes.astype("u1"))
    assert run("figure a.png -o m.png --foreground s.png") == 1
    assert "one colour" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["s.png", "s.jpg"])
def test_a_stroke_may_have_a_soft_rim(name):
    save("a.png", PHOTO)
    save(name, (255 * np.clip(6 - np.hypot(*np.ogrid[-24:24, -32:32]), 0, 1)).astype("u1"))
    assert run(f"figure a.png -o m.png --foreground {name}") == 0


def test_a_remedy_is_worded_as_an_option(capsys):
    tifffile.imwrite("say mask=.tif", np.dstack([STEP] * 6))
    assert main(["segment", "say mask=.tif", "-o", "l.png"]) == 1
    err = capsys.readouterr().err
    assert err.startswith("graphseg: say mask=.tif: ")
    assert err.endswith("say --channel-axis -1 or --channel-axis none\n")
    assert main(["segment", "say mask=.tif", "-o", "l.png", "--channel-axis", "-1"]) == 0


@pytest.mark.parametrize("flags", [[], ["-u"]])
def test_a_short_write_to_standard_output_is_an_error(flags):
    pytest.importorskip("resource")
    program = """
import resource, sys
from graphseg import cli
def configure(parser):
    parser.set_defaults(run=lambda _: sys.stdout.buffer.write(bytes(200)) and 0)
cli.graphs.configure_partition = configure
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
sys.exit(cli.main(["partition"]))
"""
    with Path("out.csv").open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-B", *flags, "-c", program], stdout=file, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"too large" in done.stderr


@pytest.fixture
def expected():
    for turns in range(4):
        save(f"in/{turns}.png", np.rot90(STEP, turns))
    Path("in/bad.png").touch()
    assert run("segment in -k 2 -o serial") == 1
    return {name: Path("serial", name).read_bytes() for name in listing("serial")}


def test_two_jobs_give_the_same_files(expected):
    assert run("segment in -k 2 -o out --jobs 2") == 1
    assert len(expected) == 4
    assert {name: Path("out", name).read_bytes() for name in listing("out")} == expected


@pytest.mark.parametrize("n_workers", [1, 2])
def test_a_dask_cluster_gives_the_same_files(expected, n_workers):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=n_workers > 1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        assert run(f"segment in -k 2 -o out --scheduler {cluster.scheduler_address}") == 1
        assert cluster.scheduler.n_tasks >= 5
    assert {name: Path("out", name).read_bytes() for name in listing("out")} == expected


@pytest.mark.parametrize("option", ["-o", "--overlay", "--cutout", "--sheet"])
@pytest.mark.parametrize("kind", ["png", "jpg", "cut short", "unknown"])
def test_a_photo_named_as_an_output_is_kept(option, kind):
    name = "a.jpg" if kind == "jpg" and option in ("--overlay", "--sheet") else "a.png"
    save(name, np.random.default_rng(0).integers(0, 256, (40, 40, 3), dtype=np.uint8))
    if kind in ("cut short", "unknown"):
        Path(name).write_bytes(Path(name).read_bytes()[(kind == "unknown") * 9 : -99])
    save("b.png", PHOTO)
    before = snapshot()
    assert run(f"figure {option} {name} b.png") == 1
    assert snapshot() == before
    assert run(f"figure {option} {name} b.png --overwrite") == 0
    assert run(f"figure {option} {name} b.png --box 9 9 30 30") == 0  # now it is ours


@pytest.mark.parametrize("first", ["", "--cutout out"])
@pytest.mark.parametrize("second", ["", "-o out"])
def test_a_cut_out_follows_the_corrected_mask(first, second):
    save("in/a.png", PHOTO)
    assert run(f"figure in -o out {first}") == 0
    correct("out/a.png")
    assert run(f"figure in --cutout out {second}") == 0
    mask = gs.read_image("out/a.png") > 0
    assert mask[:3].all()
    assert np.array_equal(gs.read_image("out/a-cutout.png")[..., 3] > 0, mask)


def test_a_drawing_that_is_not_redone_after_a_correction_is_reported(capsys):
    save("in/a.png", STEP)
    assert run("segment in -o out --overlay out") == 0
    correct("out/a.png")
    assert run("segment in -o out") == 0
    assert "a-overlay.png may not agree with it" in capsys.readouterr().err


def test_a_mask_that_lost_its_note_is_kept_and_drawn_from(capsys):
    save("in/a.png", PHOTO)
    save("out/a.png", ~DISC)
    for options in "-o out", "--cutout out", "-o out --cutout out":
        assert run(f"figure in {options}") == 0
        assert "so it is kept" in capsys.readouterr().err
    assert np.array_equal(gs.read_image("out/a.png") > 0, ~DISC)
    assert np.array_equal(gs.read_image("out/a-cutout.png")[..., 3] > 0, ~DISC)
    assert run("figure in/a.png -o out/a.png") == 1
    assert "--previous" in capsys.readouterr().err
    correct("out/a-cutout.png", keeps_notes=False)
    before = snapshot()
    assert run("figure in -o out --cutout out") == 0
    assert "a-cutout.png was corrected" in capsys.readouterr().err
    assert snapshot() == before


@pytest.mark.parametrize(
    ("command", "marks"),
    [
        ("figure", "--foreground dot.png"),
        ("figure", "--background dot.png"),
        ("figure", "--previous dot.png"),
        ("figure", "--box 9 9 30 30"),
        ("segment", "--markers labels.png"),
    ],
)
def test_an_output_made_with_marks_is_kept_and_drawn_from(capsys, command, marks):
    dot = np.zeros(DISC.shape, np.uint8)
    dot[22:26, 30:34] = dot[3:7, 3:7] = 1
    save("in/a.png", PHOTO)
    save("dot.png", dot > 0)
    save("labels.png", dot * np.where(DISC, 7, 5).astype("u1"))
    assert run(f"{command} in -o out --overlay out") == 0
    automatic = Path("out/a.png").read_bytes()
    assert run(f"{command} in/a.png {marks} -o out/a.png --overlay look.png") == 0
    marked = Path("out/a.png").read_bytes()
    assert run(f"{command} in -o out --overlay out") == 0
    assert f"was made with {marks.split()[0]}, so it is kept" in capsys.readouterr().err
    assert np.array_equal(gs.read_image("out/a-overlay.png"), gs.read_image("look.png"))
    assert run(f"{command} in/a.png -o out/a.png") == 1
    assert Path("out/a.png").read_bytes() == marked
    assert run(f"{command} in -o out --overwrite") == 0
    assert Path("out/a.png").read_bytes() == automatic


def test_marks_can_be_revised_but_a_folders_do_not_replace_one_images():
    def width(inputs, right):
        assert run(f"figure {inputs} --box 5 5 43 {right} -o out --cutout out") == 0
        mask = gs.read_image("out/a.png") > 0
        assert np.array_equal(gs.read_image("out/a-cutout.png")[..., 3] > 0, mask)
        return np.flatnonzero(mask.any(axis=0)).max() + 1

    save("in/a.png", PHOTO)
    assert [width("in", 34), width("in", 36)] == [34, 36]
    assert [width("in/a.png", 38), width("in/a.png", 40), width("in", 36)] == [38, 40, 40]


@pytest.mark.parametrize(
    "command", ["figure --foreground", "figure --background", "segment --markers"]
)
def test_dark_strokes_on_white_are_refused(capsys, command):
    save("a.png", PHOTO)
    strokes = np.full(DISC.shape, 255, np.uint8)
    strokes[23:25, 25:40] = 0
    save("s.png", strokes)
    assert run(f"{command} s.png a.png -o m.png") == 1
    assert "dark strokes on white" in capsys.readouterr().err
