"""Every released command, argument, flag and choice still parses."""

import pytest

from support.released import expected

COMMANDS = expected("commands")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_what_it_took(cli, name):
    """Unknown words are reported last and together, so one stops the command before it runs."""
    command = COMMANDS[name]
    needed = command.get("one_of", [""])
    lines = [f"{arguments} {flag}" for arguments in command["arguments"] for flag in needed]
    lines += [f"{lines[0]} {flag}" for flag in command["flags"]]
    for line in lines:
        done = cli(f"{name} {line} --never-a-flag")
        assert done.code == 2, line
        # A flag that the command needs is on the line already, and is known if it is a repeat.
        endings = ("unrecognized arguments: --never-a-flag\n", "Give it once.\n")
        assert done.err.endswith(endings if line.startswith(f"{lines[0]} ") else endings[0]), line


@pytest.mark.parametrize("line", ["--version", "--help", "-h", "run --help"])
def test_help_and_version(cli, line):
    done = cli(line)
    assert done.code == 0 and "moot" in done.out
