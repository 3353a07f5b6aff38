"""What the command line says about itself."""

import re

from programs import cli


def test_every_command_has_examples():
    listing = cli("--help").stdout.lower().partition("subcommands:")[2].partition("examples:")[0]
    # The window has its own help.
    commands = set(re.findall(r"^  (\w+) ", listing, re.MULTILINE)) - {"gui"}
    assert {"record", "report", "merge"} <= commands
    for command in commands:
        assert f"Examples:\n  jitscope {command} " in cli(command, "--help").stdout


def test_the_usage_of_record_shows_where_the_program_goes():
    assert "Usage: jitscope record [OPTIONS] (SCRIPT | -m MODULE) [ARGS...]\n" in cli("record", "-h").stdout
