"""Runs the command line on the clock of doubles/clock, for tests that assert which side wins."""

import functools
import os
import pathlib
import subprocess
import sysconfig
import tempfile

from programs import python

SOURCES = pathlib.Path(__file__).parents[1] / "doubles/clock"
FOLDER = tempfile.TemporaryDirectory(prefix="jitscope-clock-")
LAUNCHER = """
import ctypes, runpy, sys
from jitscope import _engine
clock = ctypes.PyDLL(sys.argv.pop(1))
clock.start_work_clock()
_engine.inject_clock(ctypes.cast(clock.read_work_clock, ctypes.c_void_p).value)
runpy.run_module("jitscope", run_name="__main__")
"""


@functools.cache
def library(name):
    """It is compiled here because the builds for other interpreters have no doubles."""
    built = pathlib.Path(FOLDER.name, f"{name}.so")
    compiler = os.environ.get("CXX", "c++")
    include = sysconfig.get_config_var("INCLUDEPY")
    subprocess.run(
        [compiler, "-std=c++20", "-shared", "-fPIC", "-I", include, SOURCES / f"{name}.cpp", "-o", built],
        check=True,
    )
    return built


def cli_on_the_work_clock(*arguments, **options):
    return python("-c", LAUNCHER, library("work_clock"), *arguments, **options)
