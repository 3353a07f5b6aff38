"""`jitscope example`: lists the bundled scripts, or copies one into the working folder."""

import ast
import sys
from pathlib import Path

from jitscope import _cli


def copy_or_list(names: list[str]) -> int:
    examples = {path.stem: path for path in sorted(Path(_cli.__file__).with_name("examples").glob("*.py"))}
    if not names:
        for name, path in examples.items():
            summary = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
            print(f"{name:12}{summary}")
        return 0
    example = examples.get(names[0].removesuffix(".py"))
    if example is None:
        print(
            f"jitscope: there is no example {names[0]}. Choose from {', '.join(examples)}.", file=sys.stderr
        )
        return 2
    try:
        with open(example.name, "xb") as copy:
            copy.write(example.read_bytes())
    except OSError as error:
        print(f"jitscope: cannot make {example.name} in this folder: {error.strerror}", file=sys.stderr)
        return 2
    print(f"Wrote {example.name}")
    return 0
