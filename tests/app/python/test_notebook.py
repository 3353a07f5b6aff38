"""The decorator and `jitscope.record` in a real Jupyter kernel."""

import json
import pathlib
import sys
import tempfile
import textwrap

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from programs import cli, report, rows, wait_until, write


class Notebook:
    def __init__(self, kernel):
        self.kernel = kernel
        self.client = kernel.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def start(self, cell):
        return self.client.execute(textwrap.dedent(cell).lstrip("\n"), stop_on_error=False)

    def output_of(self, request):
        """What the cell printed, and then the name of what it raised."""
        output = ""
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") != request:
                continue
            content = message["content"]
            if content.get("execution_state") == "idle":
                return output
            output += content.get("text", "") + content.get("ename", "")

    def run(self, cell):
        return self.output_of(self.start(cell))


@pytest.fixture(scope="module")
def notebook():
    # Not pytest's folder, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", folder)
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        write(pathlib.Path(folder, "own", "kernel.json"), json.dumps({"argv": command}))
        kernel = KernelManager(
            kernel_name="own",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[folder]),
            transport="ipc",
            ip=f"{folder}/socket",
            connection_file=f"{folder}/connection.json",
        )
        kernel.start_kernel(cwd=folder)
        try:
            opened = Notebook(kernel)
            assert opened.run("import jitscope, numpy as np\nx = np.arange(3.0)") == ""
            yield opened
            opened.client.stop_channels()
        finally:
            kernel.shutdown_kernel(now=True)


def test_a_cell_that_is_run_again_takes_effect(notebook):
    notebook.run("def gain(x): return x * 2")
    notebook.run("offset = 1\n@jitscope.jit(mode='graph')\ndef step(x): return gain(x) + offset")
    assert notebook.run("print(step(x))") == "[1. 3. 5.]\n"
    notebook.run("def gain(x): return x * 3")
    assert notebook.run("print(step(x))") == "[1. 4. 7.]\n"
    assert notebook.run("offset = 0\nprint(step(x), jitscope.stats(step)['graph_calls'])") == "[0. 3. 6.] 3\n"
    notebook.run("@jitscope.jit(mode='graph')\ndef step(x): return -gain(x + 1)")
    assert notebook.run("print(step(x), jitscope.stats(step)['graph_calls'])") == "[-3. -6. -9.] 1\n"


def test_a_session_holds_the_cells_and_both_versions_of_a_function(notebook, tmp_path):
    session = tmp_path / "run.jitscope"
    cells = [
        "def größe(x): return np.abs(x)",
        "@jitscope.jit(mode='graph')\ndef step(x): return größe(x) + 1\nstep(x)",
        f"recording = jitscope.record({str(session)!r})\nrecording.__enter__()\nstep(x)",
        "def twice(x): return x * 2",
        "@jitscope.jit(mode='graph')\ndef step(x): return twice(x)\nstep(x)",
        "recording.__exit__(None, None, None)",
    ]
    assert [notebook.run(cell) for cell in cells] == [""] * len(cells)
    assert [(each["name"], each["graph_calls"]) for each in report(session)["functions"]] == [("step", 1)] * 2
    kept = {text.decode().strip() for (text,) in rows(session, "SELECT text FROM sources")}
    # The cell that started the recording is there if a sample fell into it.
    assert kept - {cells[2]} == {cells[0], cells[1], cells[3], cells[4]}
    assert cli("tune", session, "-o", tmp_path / "tuned.json").returncode == 0


def test_an_interrupt_stops_a_compiled_loop_and_ends_its_recording(notebook, tmp_path):
    session, progress = tmp_path / "run.jitscope", tmp_path / "progress"
    progress.write_bytes(bytes(8))
    notebook.run(f"""
        @jitscope.jit(mode="graph")
        def spin(count, limit):
            while count[0] < limit[0]:
                count[0] += 1
        count = np.asarray(np.memmap({str(progress)!r}, np.int64))
    """)
    request = notebook.start(f"with jitscope.record({str(session)!r}): spin(count, np.array([2**62]))")
    wait_until(lambda: any(progress.read_bytes()))
    notebook.kernel.interrupt_kernel()
    assert notebook.output_of(request) == "KeyboardInterrupt"
    assert (report(session)["complete"], report(session)["outcome"]) == (True, "interrupted")
    assert notebook.run("spin(count, count + 5)\nprint(jitscope.stats(spin)['graph_calls'])") == "2\n"


def test_warnings_and_errors_show_the_line_of_the_cell(notebook):
    notebook.run("@jitscope.jit(mode='graph')\ndef invert(x, k):\n    return 1 / x[:k] + x[k]")
    assert "divide by zero encountered in divide\n  return 1 / x[:k] + x[k]" in notebook.run("invert(x, 2)")
    assert notebook.run("invert(x + 1, 7)") == "IndexError"
    assert notebook.run("print(jitscope.stats(invert)['graph_calls'] > 0)") == "True\n"


def test_the_magic_profiles_a_cell_and_what_earlier_cells_defined(notebook, tmp_path):
    notebook.run("def defined_before(x): return np.sqrt(x * x + 1).sum()")
    assert notebook.run("%load_ext jitscope") == ""
    cell = f"%%jitscope -o {tmp_path}/cell.jitscope\n"
    cell += "kept = [defined_before(np.ones(9000)) for _ in range(50)]\nprint('ran')"
    output = notebook.run(cell)
    assert output.startswith("ran\n") and "defined_before" in output
    rows = {row["name"]: row for row in report(tmp_path / "cell.jitscope")["functions"]}
    assert rows["defined_before"]["calls"] == 50
    assert notebook.run("print(len(kept))") == "50\n"
    failed = notebook.run("%%jitscope\n1 / 0")
    assert "ZeroDivisionError" in failed and "raised ZeroDivisionError" in failed
    assert "takes only -o SESSION" in notebook.run("%%jitscope --fast\npass")
