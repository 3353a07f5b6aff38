"""Runs programs whose loops are taken over at random iterations, and compares them with plain Python.

The clock can only be replaced before the engine's first call, so this runs as a process of its own:
loop_dice.py LIBRARY SESSION generated FIRST_SEED COUNT, or loop_dice.py LIBRARY SESSION scripts FILE...
"""

import contextlib
import ctypes
import functools
import io
import os
import pathlib
import random
import re
import sys
import textwrap
import traceback

from generator import Program, scope_of
from oracle import assert_same, assert_same_warnings, observe, sharing
from programs import python, report
from work_clock import library

import jitscope
from jitscope import _engine
from jitscope._instrument import compile_instrumented

PLACES = ["top level", "generator", "call"]
MOST_LINES = 120
STATEMENTS = int(os.environ.get("STATEMENTS", "6"))
# A device gives no warnings, and has other last bits.
IS_ON_A_DEVICE = "JITSCOPE_DEVICE" in os.environ


class Returned(BaseException):
    pass


def placed(program, place):
    """The program's statements, often several times over, in code that is not compiled as a whole."""
    *body, ending = program.source().splitlines()[1:]
    if program.chance(60) and not program.is_large:
        rounds = program.pick(
            ["range(6)", "[0, 1, 2, 3, 4, 5]", "(each for each in range(6))", "np.arange(6)"]
        )
        body = [body[0], f"    for round_ in {rounds}:", *("    " + line for line in body[1:])]
    lines = "\n".join([*body, ending])
    if place == "call":
        return f"def program(a, b, c, n):\n{lines}\nresult = program(a, b, c, n)"
    if place == "generator":
        lines = re.sub(r"return (.*)", r"yield \1; return", lines)
        return f"def steps(a, b, c, n):\n{lines}\n[result] = steps(a, b, c, n)"
    return textwrap.dedent(re.sub(r"return (.*)", r"result = \1; raise Returned", lines))


def outcome_of(code, name, a, b, c, n):
    """All of its globals, and where it raised what."""
    scope = scope_of({"a": a, "b": b, "c": c, "n": n, "Returned": Returned, "__name__": name})
    given = set(scope) - {*"abcn", "log"} | {"__builtins__", "__warningregistry__", "program", "steps"}
    ending = None
    try:
        exec(code, scope)
    except (Exception, Returned) as error:
        places = [
            (frame.name, frame.lineno, frame.colno)
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == code.co_filename
        ]
        ending = repr((type(error), str(error), places))
    names = sorted(set(scope) - given)
    return [ending, repr(names), *(scope[each] for each in names), *scope.get("result", ())]


class Dice:
    def __init__(self, path):
        self._clock = ctypes.PyDLL(path)
        self._clock.throw_dice.argtypes = [ctypes.c_uint, ctypes.py_object]
        self._clock.throw_dice(0, None)
        _engine.inject_clock(ctypes.cast(self._clock.read_dice_clock, ctypes.c_void_p).value)
        jitscope.configure(mode="graph", dynamic_after=1)
        # The function stays in Python, and its loops do not.
        loops = [("mode", "graph", f"program, loop at line {line}", "") for line in range(MOST_LINES)]
        _engine.configure([("mode", "eager", "program", ""), *loops], None, False)

    @contextlib.contextmanager
    def thrown(self, seed):
        chance = random.Random(seed)
        switches_sides = chance.random() < 0.3

        def interrupt():
            _engine.look_for_loops()
            if switches_sides and chance.random() < 0.2:
                jitscope.configure(mode=chance.choice(["graph", "graph", "eager"]))

        self._clock.throw_dice(seed % 2**31, interrupt)
        try:
            yield
        finally:
            self._clock.throw_dice(0, None)
            if switches_sides:
                jitscope.configure(mode="graph")


def compare_generated(dice, seed):
    program = Program(random.Random(seed), STATEMENTS, rounds=not IS_ON_A_DEVICE)
    source, file = placed(program, PLACES[seed % len(PLACES)]), f"generated{seed}.py"
    plain = functools.partial(outcome_of, compile(source, f"<{file}>", "exec"), file)
    want, want_arguments, want_warnings = observe(plain, program.arguments())
    code = compile_instrumented(source.encode(), file)

    def taken_over(*arguments):
        with dice.thrown(seed):
            return outcome_of(code, file, *arguments)

    got, got_arguments, got_warnings = observe(taken_over, program.arguments())
    want_warnings = [(*each[:2], each[2].strip("<>"), each[3]) for each in want_warnings]
    try:
        assert_same([got, got_arguments], [want, want_arguments])
        assert sharing(got, got_arguments) == sharing(want, want_arguments)
        if not IS_ON_A_DEVICE:
            assert_same_warnings(got_warnings, want_warnings, same_wording=True)
    except AssertionError as error:
        print(f"{seed} differs on {program.shape} {program.layouts}:\n{source}\n{str(error)[:500]}")


def printed_by(code, name):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {"__name__": name})
    return output.getvalue()


def compare_script(dice, path):
    source = pathlib.Path(path).read_bytes()
    want = printed_by(compile(source, f"<{path}>", "exec"), path)
    for seed in range(1, 9):
        code = compile_instrumented(source, path)
        with dice.thrown(seed):
            got = printed_by(code, path)
        if got != want:
            print(f"{path} differs with seed {seed}:\n{got}\ninstead of\n{want}")


def run_with_dice(session, *arguments):
    """Return what differed, and the rows of the loops."""
    folder = str(pathlib.Path(__file__).parent)
    path = os.pathsep.join([folder, *filter(None, [os.environ.get("PYTHONPATH")])])
    result = python(
        __file__, library("dice_clock"), session, *arguments, env=os.environ | {"PYTHONPATH": path}
    )
    assert result.returncode == 0, result.stdout + result.stderr
    loops = [row for row in report(session)["functions"] if row["kind"] == "loop"]
    assert not [row["reason"] for row in loops if "bug in jitscope" in repr(row)]
    return result.stdout + result.stderr, loops


def main(clock, session, kind, *arguments):
    dice = Dice(clock)
    with jitscope.record(session, force=True):
        if kind == "generated":
            first, count = map(int, arguments)
            for seed in range(first, first + count):
                compare_generated(dice, seed)
        else:
            for path in arguments:
                compare_script(dice, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
