import pathlib
import re
import textwrap
import tomllib

import numpy as np
import pytest
from devices import DOUBLES, environment_with_doubles
from programs import cli, functions, python, rows

import jitscope
from jitscope import _engine

ROOT = pathlib.Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text()


def block(name, language):
    return re.search(rf"^```{language}\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)[1]


def test_the_settings_and_stats_are_all_described():
    for name, default, meaning in _engine.describe_settings():
        assert f"| `{name}` | `{default}` | {meaning} |" in page("usage.md")
    for field in jitscope.stats(jitscope.jit(np.sin)):
        assert f"`{field}`" in page("usage.md")


def test_the_list_of_what_compiles_is_the_engines():
    lists = [block("compiling.md", tag).split() for tag in ("lowered", "calls", "draws")]
    tables = [_engine.captured_numpy_names(), _engine.called_names(), _engine.drawing_names()]
    assert lists == tables, "run scripts/update_docs.py"


def test_the_python_example_runs(tmp_path):
    result = python("-c", block("usage.md", "python"), cwd=tmp_path)
    assert result.stdout.startswith("1\nnormalise"), result.stderr
    assert functions(tmp_path / "run.jitscope")["normalise"]["compiles"] == 1


def test_the_graph_in_the_architecture_is_that_of_its_function():
    scope = {}
    exec(block("architecture.md", "python"), scope)
    step = jitscope.jit(scope["step"], mode="graph")
    step(np.ones(100), 0.5)
    assert textwrap.indent(block("architecture.md", "text"), "    ") in jitscope.explain(step)


def test_the_source_files_that_the_pages_name_exist():
    tops = ("app", "engine", "scripts", "storage", "tests", "views")
    sources = [f"/{path.relative_to(ROOT)}" for top in tops for path in (ROOT / top).rglob("*.*")]
    for document in ROOT.glob("docs/*.md"):
        for name in re.findall(r"`([\w/]+\.(?:cpp|h|def))`", document.read_text()):
            assert any(source.endswith(f"/{name}") for source in sources), (document.name, name)


def test_the_tensor_example_runs():
    assert python("-c", block("tensors.md", "python")).stdout == "float16 ndarray\n"


def test_the_device_example_runs():
    if not DOUBLES.exists():
        pytest.skip("this build has no doubles")
    result = python("-c", block("devices.md", "python"), env=environment_with_doubles())
    assert result.stdout == "ndarray cuda 0.25\n", result.stderr


def test_the_bundled_example_and_the_query_on_it(tmp_path, monkeypatch):
    monkeypatch.setenv("JITSCOPE_MODE", "graph")
    session, example = tmp_path / "run.jitscope", ROOT / "resources/examples/ripples.py"
    only_its_parts = ["--set", "mode=eager", "--function", "simulate"]
    assert cli("record", "-o", session, *only_its_parts, example, "--seconds", "2").returncode == 0
    verdicts = {name: stats["verdict"] for name, stats in functions(session).items()}
    assert [verdicts[name] for name in ("shade", "laplacian", "strongest_wave")] == [
        "graph",
        "inlined",
        "graph",
    ]
    assert functions(session)["strongest_wave"]["callbacks"] >= 1
    assert rows(session, block("sessions.md", "sql"))[0][:3] == ("roughness", "patch.shape[0]", 3)
    by_process = re.findall(r"^```sql\n(.*?)^```", page("sessions.md"), re.MULTILINE | re.DOTALL)[1]
    assert rows(session, by_process)[0][1] == rows(session, "SELECT count(*) FROM entries")[0][0]
    for (table,) in rows(session, "SELECT name FROM sqlite_schema WHERE type = 'table'"):
        assert f"| `{table}` |" in page("sessions.md")


def test_the_tuning_commands_and_the_profile_work(tmp_path):
    for shown in block("tuning.md", "sh").splitlines():
        line = shown.replace("thrash.py", "thrash.py --steps 40")
        result = cli(*line.split()[1:], cwd=tmp_path)
        assert result.returncode == 0 or "over 5%" in result.stderr, (line, result.stderr)
    (tmp_path / "shown.json").write_text(block("tuning.md", "json"))
    assert cli("replay", "run.jitscope", "--profile", "shown.json", cwd=tmp_path).returncode == 0


def anchors_of(document):
    headings = re.findall(r"^#+ (.*)", document.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for document in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", document.read_text()):
            linked = document.parent / target if target else document
            assert linked.exists(), (document.name, target)
            assert not anchor or anchor in anchors_of(linked), (document.name, target, anchor)


def test_the_extra_names_the_window_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["gui"] == [f"jitscope-gui=={project['version']}"]
