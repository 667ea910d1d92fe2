"""Each example prints what the "Prints:" lines of its docstring say, or draws a PNG at argv[1]."""

import ast
import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
# For the scripts whose docstrings have no such line.
PRINTS = {
    "coclustering": ["15 of 89 attendances cross between the circles"],
    "densest_subgraph": ["density 27.182 (EXACT)"],
    "new_cost": ["EXACT"],
    "seeded_community": ["'MlleBaptistine', 'MmeMagloire', 'Myriel'"],
    "total_variation": ["denoised: 28."],
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example_prints_its_result_or_draws_it(script, tmp_path, monkeypatch, capsys):
    docstring = ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))) or ""
    expected = re.findall(r"^Prints: +(\S.*)$", docstring, re.MULTILINE) or PRINTS.get(script.stem)
    picture = tmp_path / "picture.png"
    monkeypatch.setattr(sys, "argv", [str(script), str(picture)])
    runpy.run_path(str(script), run_name="__main__")
    assert expected or picture.exists(), 'it needs a "Prints:" line, or must draw to argv[1]'
    output = capsys.readouterr().out
    for text in expected or ():
        assert text in output
    if picture.exists():
        assert picture.read_bytes().startswith(b"\x89PNG")
