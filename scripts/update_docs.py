"""Rewrites the table of settings and the list of what compiles, from the engine's own tables."""

import re
import textwrap
from pathlib import Path

from jitscope import _engine

DOCS = Path(__file__).resolve().parent.parent / "docs"


def replace(page: str, pattern: str, text: str) -> None:
    path = DOCS / page
    path.write_text(re.sub(pattern, lambda _: text, path.read_text(), count=1, flags=re.DOTALL))


def main() -> None:
    rows = (
        f"| `{name}` | `{default}` | {meaning} |\n" for name, default, meaning in _engine.describe_settings()
    )
    replace("usage.md", r"\| `mode` \|.*?\n(?=\n)", "".join(rows))
    lists = {
        "lowered": _engine.captured_numpy_names(),
        "calls": _engine.called_names(),
        "draws": _engine.drawing_names(),
    }
    for tag, names in lists.items():
        replace("compiling.md", rf"```{tag}\n.*?```", f"```{tag}\n{textwrap.fill(' '.join(names), 110)}\n```")


if __name__ == "__main__":
    main()
