"""Each example prints what the "Prints:" lines of its docstring say, or draws a picture."""

import ast
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example_prints_its_result_or_draws_it(script, tmp_path, monkeypatch, capsys):
    docstring = ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))) or ""
    expected = re.findall(r"^Prints: +(\S.*)$", docstring, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    pictures = list(tmp_path.iterdir())
    assert expected or pictures, 'it needs a "Prints:" line, or must draw a picture'
    output = capsys.readouterr().out
    for text in expected:
        assert text in output
    for path in pictures:
        with Image.open(path) as picture:
            assert np.ptp(picture.convert("L")) > 0, "the picture is blank"
