"""The embedded model works on a real service, and a regulation stops a destructive call.

It needs no key: python examples/notes/run.py
"""

import os
import secrets
import socket
import threading
from pathlib import Path

import uvicorn
from app import create_app

import moot

os.environ["NOTES_KEY"] = secrets.token_urlsafe()
app = create_app()
listener = socket.create_server(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
threading.Thread(target=server.run, args=[[listener]], daemon=True).start()

for directive in ("Add a note titled Dentist, with the text Friday at ten.", "Delete note 1."):
    done = moot.do(
        directive,
        api=f"http://127.0.0.1:{listener.getsockname()[1]}/openapi.json",
        key="NOTES_KEY",
        constitution=Path(__file__).with_name("constitution.yaml"),
        live=True,
        yes=True,
    )
    print(f"\n{directive}")
    for step in done.episode.steps:
        print(f"  {step.verdict}: {step.call}")

print("\nThe service now holds:", [note.title for note in app.state.notes.values()])
