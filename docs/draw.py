"""Redraw the pictures of the gallery and the tutorial. Run it as `python docs/draw.py`."""

import contextlib
import doctest
import re
import runpy
import tempfile
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

DOCS = Path(__file__).resolve().parent
PICTURE = r"!\[.*\]\((.*)\)"
MAX_SIDE = 800


def draw_gallery() -> None:
    """Run the script that follows each picture. It writes a PNG of its own name."""
    page = (DOCS / "gallery.md").read_text(encoding="utf-8")
    for target, script in re.findall(PICTURE + r'\s+```python\s+--8<-- "(.*)"', page):
        runpy.run_path(str(DOCS.parent / script), run_name="__main__")
        save_small(f"{Path(script).stem}.png", target)


def draw_tutorial() -> None:
    """Run the page's code, and save the current figure wherever it shows a picture."""
    parts = re.split(PICTURE, (DOCS / "tutorial.md").read_text(encoding="utf-8"))
    namespace: dict[str, object] = {}
    for text, target in zip(parts[::2], parts[1::2], strict=False):
        exec(doctest.script_from_examples(text), namespace)
        pyplot.savefig("figure.png", bbox_inches="tight")
        save_small("figure.png", target)


def save_small(source: str, target: str) -> None:
    """Save a photo as a JPEG, or a drawing as a PNG of few colours."""
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
    if target.endswith(".png"):
        picture = picture.quantize(128, Image.Quantize.FASTOCTREE)
    picture.save(DOCS / target, quality=62, optimize=True)
    pyplot.close("all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_gallery()
        draw_tutorial()
