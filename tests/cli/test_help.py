"""The help that a newcomer reads."""

import argparse
from importlib import import_module

import pytest

from moot.cli import COMMANDS


def arguments_of(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from arguments_of(inner)
        else:
            yield action


@pytest.mark.parametrize("command", COMMANDS)
def test_every_argument_is_explained_and_not_just_given_a_default(command):
    parser = argparse.ArgumentParser(f"moot {command}")
    import_module(f"moot.cli.commands.{command}").add_arguments(parser)
    explained = {
        each.dest: (each.help or "").partition("default:")[0] for each in arguments_of(parser)
    }
    assert [name for name, words in explained.items() if len(words.split()) < 4] == []
    assert parser.format_help()


def test_the_overview_lists_each_command_once_under_a_heading(cli):
    _, *groups = cli("--help").out.partition("\n\noptions:")[0].split("\n\n")[1:]
    assert len(groups) == 5 and all(group.splitlines()[0].endswith(":") for group in groups)
    listed = [line.split()[0] for group in groups for line in group.splitlines()[1:]]
    assert sorted(listed) == sorted(COMMANDS)
