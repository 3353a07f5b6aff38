"""Runs many `jitscope` commands, each in a forked child, which takes far less than starting Python anew."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile

PATIENCE_SECONDS = 60


@contextlib.contextmanager
def forking_cli(folder):
    """Yield a function like `programs.cli`, for commands that run no program. A hang ends by SIGALRM."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, __file__], cwd=folder, text=True, **pipes) as server:

        def run(*arguments):
            print(json.dumps(list(map(str, arguments))), file=server.stdin, flush=True)
            return subprocess.CompletedProcess(arguments, *json.loads(server.stdout.readline()))

        yield run


def serve():
    from jitscope import _cli  # noqa: PLC0415 - only the server needs it

    for line in sys.stdin:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            if (child := os.fork()) == 0:
                os.dup2(output.fileno(), 1)
                os.dup2(errors.fileno(), 2)
                signal.alarm(PATIENCE_SECONDS)
                os._exit(_cli.run_command_line(json.loads(line)))
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            output.seek(0), errors.seek(0)
            texts = [file.read().decode(errors="replace") for file in (output, errors)]
            print(json.dumps([status, *texts]), flush=True)


if __name__ == "__main__":
    serve()
