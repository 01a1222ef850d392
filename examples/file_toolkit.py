"""One of langchain-community's toolkits, as the tools of a directive.

It needs no key: python examples/file_toolkit.py
"""

import tempfile
from pathlib import Path

from langchain_community.agent_toolkits import FileManagementToolkit

import moot

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "plan.txt").write_text("The picnic is on Sunday.")
    wanted = ["list_directory", "read_file", "file_delete"]
    done = moot.do(
        "Read plan.txt, and tell me when the picnic is.",
        tools=FileManagementToolkit(root_dir=folder, selected_tools=wanted).get_tools(),
        read_only=["list_*", "read_*"],
        live=True,  # file_delete would have to ask, and with no approver the answer is no
    )

for step in done.episode.steps:
    print(f"{step.verdict}: {step.call}")
