import errno
import os
import runpy
import sys

import pytest

from graphseg import _jit


@pytest.fixture
def load(tmp_path):
    """Return a function that writes a kernel to one file, and loads it as a new process would."""

    def load(factor):
        file, text = tmp_path / "scaling.py", f"def scale(x): return {factor} * x"
        if not file.exists() or file.read_text() != text:
            file.write_text(text)
        return _jit.kernel(runpy.run_path(file, run_name="__main__")["scale"])

    return load


def fill_disk(monkeypatch, suffix):
    replace = os.replace

    def refuse(source, target):
        if target.endswith(suffix):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refuse)


def test_kernels_compile_where_no_cache_can_be_written():
    # Numba finds no cache folder for a function that has no file, as for a read-only install.
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert _jit.kernel(namespace["double"])(21) == 42


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_full_disk_neither_fails_nor_revives_older_code(load, monkeypatch, suffix):
    assert load(2)(1) == 2
    fill_disk(monkeypatch, suffix)
    assert load(30)(1) == 30
    assert load(30)(1) == 30


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_damaged_cache_is_replaced(load, suffix):
    first = load(2)
    first(1)
    for entry in os.scandir(first.stats.cache_path):
        if entry.name.endswith(suffix):
            os.truncate(entry, 30)
    assert load(2)(1) == 2
    again = load(2)
    assert again(1) == 2
    assert again.stats.cache_hits


@pytest.mark.parametrize("terminal", [False, True])
def test_a_terminal_is_told_once_of_compiling(load, monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    for expected in (terminal, 0):  # the second time, the code is in the cache
        _jit._announce_compiling.cache_clear()
        scale = load(2)
        scale(1), scale(1.0)
        assert capsys.readouterr().err.count("compiling") == expected
