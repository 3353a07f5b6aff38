import csv
import json
import os

import pytest
from programs import cli, functions, python, rows, write
from work_clock import cli_on_the_work_clock

from jitscope import _engine

PROGRAM = """
    import hashlib, itertools, sys
    import numpy as np
    def smooth(x, rate):
        for _ in range(300):
            x = x * rate + x[::-1].sum() * 1e-3
        return x
    def wander(visits, dice):
        for _ in range(200):
            visits[next(dice) % 8] += 1
    digest, visits, dice = hashlib.sha256(), np.zeros(8), itertools.count()
    # No loop statement, whose graph could take some of the calls.
    [
        (digest.update(smooth(np.linspace(0, 1, 16 + step % 16), 1 / (2 + step))), wander(visits, dice))
        for step in range(int(sys.argv[1]))
    ]
    print(digest.hexdigest())
    """


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tune")
    write(folder / "p.py", PROGRAM)
    assert cli_on_the_work_clock("record", "-o", "run.jitscope", "p.py", 3000, cwd=folder).returncode == 0
    result = cli("tune", "run.jitscope", "-o", "tuned.json", cwd=folder)
    assert result.returncode == 0, result.stderr
    assert "hindsight" in result.stdout
    assert "tuning 2 of " in result.stderr
    return folder


def rerun(folder, tmp_path, *options, script="p.py", **more):
    session = tmp_path / "rerun.jitscope"
    result = cli_on_the_work_clock(
        "record", "--force", "-o", session, *options, script, 200, cwd=folder, **more
    )
    assert result.returncode == 0, result.stderr
    return session, result


def test_the_profile_widens_what_varies_and_keeps_the_verdicts(folder):
    tuned = json.loads((folder / "tuned.json").read_text())["functions"]
    assert tuned["__main__.smooth"]["widen"] == ["rate", "x.shape[0]"]
    assert {verdict["side"] for verdict in tuned["__main__.smooth"]["verdicts"]} == {"graph"}
    assert tuned["__main__.wander"]["settings"] == {"mode": "eager"}


def test_a_program_that_loads_it_skips_the_learning(folder, tmp_path):
    session, _ = rerun(folder, tmp_path, env=os.environ | {"JITSCOPE_PROFILE": "tuned.json"})
    assert [functions(session)[name]["misses"] for name in ("smooth", "wander")] == [1, 0]
    assert rows(session, "SELECT count(*) FROM timings") == [(0,)]


def test_frozen_runs_repeat_and_are_predicted(folder, tmp_path):
    options = ["--profile", "tuned.json", "--set", "frozen=true"]
    runs = [rerun(folder, tmp_path, *options) for _ in range(2)]
    assert runs[0][1].stdout == runs[1][1].stdout
    assert functions(runs[1][0])["smooth"]["graph_calls"] == 200
    predicted = json.loads(cli("replay", "run.jitscope", *options, "--json", cwd=folder).stdout)["functions"]
    assert {each["name"]: each["graph_calls"] for each in predicted if each["graph_calls"]} == {
        "smooth": 3000
    }


def test_tuning_a_tuned_run_keeps_what_it_did_not_time(folder, tmp_path):
    session, _ = rerun(folder, tmp_path, "--profile", "tuned.json", "--set", "frozen=true")
    assert cli("tune", session, "-o", tmp_path / "again.json").returncode == 0
    before, after = (
        json.loads(path.read_text())["functions"] for path in (folder / "tuned.json", tmp_path / "again.json")
    )
    assert after["__main__.wander"]["settings"] == {"mode": "eager"}
    assert after["__main__.smooth"]["verdicts"] == before["__main__.smooth"]["verdicts"]


def test_changed_code_is_measured_anew(folder, tmp_path):
    script = write(tmp_path / "edited.py", "\n" + PROGRAM.replace("range(200)", "range(201)"))
    session, result = rerun(folder, tmp_path, "--profile", "tuned.json", script=script)
    assert (
        result.stderr
        == "jitscope: wander is measured anew: its code has changed since the profile was tuned\n"
    )
    assert functions(session)["wander"]["misses"] == 1


def test_so_is_all_on_other_hardware(folder, tmp_path):
    profile = json.loads((folder / "tuned.json").read_text()) | {"hardware": "an abacus"}
    session, result = rerun(
        folder, tmp_path, "--profile", write(tmp_path / "other.json", json.dumps(profile))
    )
    assert result.stderr.count("other hardware (an abacus)") == 2
    assert "an abacus" in cli("replay", folder / "run.jitscope", "--profile", tmp_path / "other.json").stdout
    assert rows(session, "SELECT * FROM verdicts WHERE basis = 'profile'") == []


def test_a_memory_budget_is_kept(folder, tmp_path):
    def peak(*options):
        result = cli(
            "tune", "run.jitscope", "-o", tmp_path / "p.json", "--force", "--json", *options, cwd=folder
        )
        return json.loads(result.stdout)["predicted_peak_bytes"]

    budget = peak() // 2
    assert peak("--memory-budget", budget) <= budget
    session, _ = rerun(folder, tmp_path, "--profile", tmp_path / "p.json")
    assert sum(stats["bytes"] for stats in functions(session).values()) <= budget


def test_nothing_is_overwritten_unasked_and_a_session_never(folder):
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert "--force" in cli("tune", "run.jitscope", "-o", "tuned.json", cwd=folder).stderr
    for command in (["tune"], ["export", "--format", "csv"]):
        assert cli(*command, "run.jitscope", "-o", "run.jitscope", "--force", cwd=folder).returncode == 2
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le"])
def test_a_profile_loads_in_each_encoding_by_each_way_in(folder, tmp_path, encoding):
    text = '// réglé\n{"version": 1, "functions": {"smooth": {"settings": {"mode": "eager"}}, "größe": {}}}'
    profile = tmp_path / "saved.json"
    profile.write_bytes(text.encode(encoding))
    replayed = json.loads(cli("replay", folder / "run.jitscope", "--profile", profile, "--json").stdout)
    assert [each["graph_calls"] for each in replayed["functions"] if each["name"] == "smooth"] == [0]
    assert "größe" in _engine.check_profile(os.fsencode(profile)).decode()


def test_a_profile_that_is_no_unicode_is_refused_with_the_mend(tmp_path):
    text = '{"version": 1,\n"functions": {"größe": {}}}'
    for saved in (text.encode("latin-1"), text.encode("utf-16")[:-1]):
        (tmp_path / "saved.json").write_bytes(saved)
        with pytest.raises(_engine.Error, match="save the file as UTF-8"):
            _engine.check_profile(os.fsencode(tmp_path / "saved.json"))


def test_a_bad_profile_changes_nothing(tmp_path):
    write(tmp_path / "bad.json", '{"version": 1,\n"settings": {"mode": "eager",\n"limit_cont": 3}}')
    source = """if True:
        import numpy as np, jitscope
        jitscope.configure(mode="graph")
        try: jitscope.configure(profile="bad.json", mode="eager")
        except jitscope.Error as error: print(error)
        f = jitscope.jit(lambda x: x + 1)
        f(np.ones(2)), print(jitscope.stats(f)["graph_calls"])"""
    message = "in the profile bad.json, line 3: there is no setting 'limit_cont'; did you mean 'limit_count'?"
    assert python("-c", source, cwd=tmp_path).stdout == f"{message}\n1\n"


def test_compare_fails_only_what_is_slower_or_cut_short(folder, tmp_path):
    short, _ = rerun(folder, tmp_path, "--set", "mode=eager")
    crashed = tmp_path / "crashed.jitscope"
    cli("record", "-o", crashed, "p.py", "no number", cwd=folder)

    def status(*arguments):
        return cli("compare", *arguments, cwd=folder).returncode

    only = ["--function", "wander", "--fail-over", 10]
    assert [status(short, "run.jitscope", *only), status("run.jitscope", short, *only)] == [1, 0]
    assert [status(short, "run.jitscope"), status(short, short, "--fail-over", 0)] == [0, 0]
    assert [status(short, crashed, "--fail-over", 10), status(short, short, "--fail-over", "nan")] == [1, 2]
    assert "200 → 3000" in cli("compare", short, "run.jitscope", cwd=folder).stdout


def export(folder, target, *options):
    assert cli("export", "run.jitscope", "-o", target, "--force", *options, cwd=folder).returncode == 0
    return target.read_text(encoding="utf-8")


def test_csv_has_every_row(folder, tmp_path):
    def table(*options):
        return list(
            csv.DictReader(export(folder, tmp_path / "out.csv", "--format", "csv", *options).splitlines())
        )

    assert {row["name"]: row["calls"] for row in table()}.items() >= {("smooth", "3000"), ("wander", "3000")}
    assert len(table()) == len(functions(folder / "run.jitscope"))
    assert sum(call["function"] in ("smooth", "wander") for call in table("--table", "calls")) == 6000
    facts = [(row["subject"], row["before"], row["now"], row["line"]) for row in table("--table", "misses")]
    # Its first few calls were cold.
    assert ("x.shape[0]", "'20", "'21", "5") in facts
    for name in ("entries", "verdicts"):
        assert len(table("--table", name)) == len(rows(folder / "run.jitscope", f"SELECT * FROM {name}"))


def test_the_trace_has_every_call_and_miss(folder, tmp_path):
    events = json.loads(export(folder, tmp_path / "out.json", "--format", "perfetto"))["traceEvents"]
    slices = [event for event in events if event["ph"] == "X" and event["name"] == "smooth"]
    total = functions(folder / "run.jitscope")["smooth"]["total_seconds"]
    assert (len(slices), sum(event["dur"] for event in slices) / 1e6) == (3000, pytest.approx(total))
    assert any("x.shape[0]: 20 → 21" in event["args"]["detail"] for event in events if event["ph"] == "i")
