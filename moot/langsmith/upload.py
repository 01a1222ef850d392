"""A saved run, sent to LangSmith."""

from dataclasses import dataclass
from itertools import islice

from moot.errors import InputError
from moot.files.text import shown
from moot.langsmith.client import connect
from moot.langsmith.destinations import destination_for
from moot.langsmith.errors import Unavailable
from moot.langsmith.sender import BATCH, KEPT, Parcel, Sender
from moot.secrets import redact
from moot.store.run import Run

__all__ = ["KEPT", "Uploaded", "upload"]


@dataclass
class Uploaded:
    destination: str
    links: list[str]
    sent: int
    present: int
    unsent: int
    fault: Unavailable | None
    """Why some episodes, or else the grades, were not sent."""


def upload(run: Run, experiment: str | bool | None = None) -> Uploaded:
    """A saved run. After a failure, the next upload sends what is missing."""
    if not (total := sum(1 for _ in run)):
        raise InputError(f"{shown(run.folder)} holds no episodes to upload.")
    destination, episodes = destination_for(experiment, run.folder, run, live=False), iter(run)
    with connect() as client:
        sender = Sender(client, destination)
        try:
            while batch := [Parcel(episode) for episode in islice(episodes, BATCH)]:
                sender.send(batch)
        except Unavailable as error:
            sender.refusal = error
    unsent, links = total - sender.sent - sender.present, [*map(redact, destination.links)]
    fault = sender.refusal if unsent else destination.fault
    return Uploaded(destination.title, links, sender.sent, sender.present, unsent, fault)
