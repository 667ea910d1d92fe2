import collections
import contextlib
import errno
import gc
import os
import runpy
import signal
import subprocess
import sys
import textwrap

import numba
import numpy as np
import pytest

from graphseg import _jit
from graphseg._jit import compiling, pipeline

Pair = collections.namedtuple("Pair", "row factor")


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


def test_a_change_in_what_a_kernel_calls_is_noticed(tmp_path):
    file = tmp_path / "calling.py"
    file.write_text("def outer(x): return inner(x)")
    for body, factor, expected in [("x * K", 2, 6), ("x * K", 5, 15), ("x + K", 5, 8)]:
        elsewhere = {"K": factor}
        exec(f"def inner(x): return {body}", elsewhere)
        names = {"inner": _jit.step(elsewhere["inner"]), "__name__": "__main__"}
        exec(compile(file.read_text(), file, "exec"), names)
        assert _jit.kernel(names["outer"])(3) == expected


@pytest.mark.parametrize("terminal", [False, True])
def test_a_terminal_is_told_once_of_compiling(load, monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    for expected in (terminal, 0):  # the second time, the code is in the cache
        compiling.announce_compiling.cache_clear()
        scale = load(2)
        scale(1), scale(1.0)
        assert capsys.readouterr().err.count("compiling") == expected


def compiled(source):
    namespace = {"np": np, "step": _jit.step}
    exec(textwrap.dedent(source), namespace)
    return _jit.kernel(namespace["outer"])


def test_a_kernel_cannot_allocate():
    # Numba runs Python code to return an array, and turns a Ctrl-C in it into a SystemError.
    with pytest.raises(numba.NumbaError, match="ones"):
        compiled("def outer(n): return np.ones(n)")(1)


def test_a_step_takes_a_named_tuple_and_a_variable_may_be_set_again():
    outer = compiled("""
        @step
        def scaled(pair, by):
            return pair.row[0] * pair.factor * by

        def outer(pair, count):
            total = scaled(pair, 1)
            while count:
                total, count = total + scaled(pair, 0.5), count - 1
            return total
    """)
    assert outer(Pair(np.array([2, 7]), 5), 3) == 25


def test_an_interrupt_that_the_compiler_drops_is_raised_after_it(load, monkeypatch):
    @contextlib.contextmanager
    def drop_interrupt():
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        yield

    monkeypatch.setattr(compiling, "_no_garbage_collection", drop_interrupt)
    handler, scale = signal.signal(signal.SIGINT, signal.default_int_handler), load(2)
    try:
        with pytest.raises(KeyboardInterrupt):
            scale(1)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert scale(1) == 2
    assert gc.isenabled()


def test_kernels_work_and_are_cached_if_numbas_internals_change(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphseg._jit.cache", None)  # importing it now fails
    assert load(2)(4) == 8
    again = load(2)
    assert again(4) == 8
    assert again.stats.cache_hits


@pytest.mark.skipif(numba.version_info.short > _jit.LAST_TESTED_NUMBA, reason="Numba is newer")
def test_a_step_gets_no_machine_code_of_its_own(monkeypatch):
    libraries = []
    finalize = pipeline._InlinedLibrary.finalize
    monkeypatch.setattr(
        pipeline._InlinedLibrary, "finalize", lambda self: (libraries.append(self), finalize(self))
    )
    double = _jit.step(lambda x: 2 * x)
    assert numba.njit(lambda x: double(x) + 1)(4) == 9
    (library,) = libraries
    (function,) = library.get_defined_functions()
    assert library.get_pointer_to_function(function.name) == 0


def test_the_search_warns_of_nothing_without_the_compiler():
    code = "import networkx as nx, graphseg as gs; gs.partition(nx.cycle_graph(16), 3, imbalance=0)"
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    subprocess.run(
        [sys.executable, "-Werror::RuntimeWarning", "-c", code], env=environment, check=True
    )
