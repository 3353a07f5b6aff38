"""Records a script whose lines are marked by comments, and finds them in its report."""

import json
import textwrap

from programs import cli, report, write

PRELUDE = """\
import sys, threading, time
import numpy as np

def a_while(seconds=0.25):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield

"""


class Run:
    def __init__(self, folder, source, *options, errors=""):
        self.script = write(folder / "main.py", PRELUDE + textwrap.dedent(source))
        self.session = folder / "run.jitscope"
        self.result = cli("record", "-o", self.session, *options, self.script)
        assert (self.result.returncode, self.result.stderr) == (0, errors)
        self.report = report(self.session)

    def number(self, mark):
        lines = self.script.read_text().splitlines()
        [number] = (number for number, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))
        return number

    def line(self, mark, among=None):
        lines = self.report["lines"] if among is None else among
        [line] = (one for one in lines if (one["file"], one["line"]) == (str(self.script), self.number(mark)))
        return line

    def kind(self, mark):
        breakdown = self.line(mark)["breakdown"]
        return max(breakdown, key=breakdown.get)

    def callee(self, mark):
        return next(iter(self.line(mark)["calls"]))

    def findings(self, mark):
        return [finding for finding in self.report["findings"] if finding["line"] == self.number(mark)]

    def speedscope(self):
        return json.loads(cli("export", self.session, "--format", "speedscope", "-o", "-").stdout)

    def stacks(self, profile=0):
        exported = self.speedscope()
        names = [frame["name"] for frame in exported["shared"]["frames"]]
        return {tuple(names[frame] for frame in stack) for stack in exported["profiles"][profile]["samples"]}
