"""Follow a page of the manual as its reader would.

- A YAML or Python block whose first line is `# NAME` is saved under that name.
- A `diff` block is applied to the file that its first line names.
- In a `console` block, each `$` line is run. Every line under it must be a whole line of its
  output, in order, where `...` stands for any text. It must exit with 0, unless `echo $?` follows.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

AUTHOR = {"NAME": "Reader", "EMAIL": "reader@mail.example"}


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M)


def follow(text, cli):
    """Returns how many commands were run."""
    ran = 0
    for language, block in blocks(text):
        if named := re.match(r"# (\S+\.(?:yaml|py))\n", block):
            Path(named[1]).write_text(block, encoding="utf-8")
        elif language == "diff":
            _apply(block)
        elif language == "console":
            for entry in re.split(r"^\$ (?!echo \$\?)", block, flags=re.M)[1:]:
                _run(entry, cli)
                ran += 1
    return ran


def shell(command):
    """Runs it with this Python first on the path, and with none of the developer's git settings."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{who}_{key}": AUTHOR[key] for who in ("AUTHOR", "COMMITTER") for key in AUTHOR},
    }
    done = subprocess.run(
        command, shell=True, env=environment, input="", capture_output=True, encoding="utf-8"
    )
    return done.returncode, done.stdout, done.stderr


def _apply(block):
    header, *lines = block.splitlines(keepends=True)
    path = Path(header.removeprefix("--- ").strip())
    old = "".join(line[1:] for line in lines if line[0] in " -")
    new = "".join(line[1:] for line in lines if line[0] in " +")
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1, block
    path.write_text(text.replace(old, new), encoding="utf-8")


def _run(entry, cli):
    entry, _, wanted_code = entry.partition("$ echo $?\n")
    command, *shown = entry.splitlines()
    program, *arguments = shlex.split(command)
    if program == "cd":
        os.chdir(*arguments)
        return
    if program == "moot":
        done = cli("", *arguments)
        code, out, err = done.code, done.out, done.err
    else:
        code, out, err = shell(command)
    printed = f"$ {command}\n{out}{err}"
    assert code == int(wanted_code or 0), printed
    streams = [_lines(out), _lines(err)]
    for line in filter(str.strip, shown):
        assert any(_find(line, stream) for stream in streams), f"Not printed: {line}\n{printed}"


def _lines(output):
    return [" ".join(line.split()) for line in output.splitlines()]


def _find(shown, lines):
    """Drops the lines up to the match. A long line may have been wrapped onto the next."""
    pattern = ".*".join(map(re.escape, " ".join(shown.split()).split("...")))
    for index in range(len(lines)):
        for end in (index + 1, index + 2):
            if re.fullmatch(pattern, " ".join(lines[index:end])):
                del lines[:end]
                return True
    return False
