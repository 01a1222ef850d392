"""A LangSmith receiver on loopback, for the real SDK to talk to.

Import the fixture `langsmith` to have one, with the environment pointing at it.
"""

import json
import os
import re
import threading
import warnings
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest

from support.langsmith_filters import read_filter
from support.servers import Raw, Server

KEY = "lsv2_pt_0123456789abcdef_9876543210"
TENANT = "00000000-0000-4000-8000-000000000001"
MISSING = Raw(404, {"detail": "Not found"})
CONFLICT = Raw(409, {"detail": "It exists already"})


class LangSmithServer(Server):
    """It keeps what arrives, and holds the client to the limits that the service documents."""

    def __init__(self):
        super().__init__()
        self.environment = {"LANGSMITH_ENDPOINT": self.url, "LANGSMITH_API_KEY": KEY}
        self.projects, self.datasets, self.examples = {}, {}, {}
        self.runs, self.feedback = {}, {}
        self.requests, self.bodies, self.repeated, self.deleted = [], [], [], set()
        self.fault = lambda method, path: None
        """May give a Raw or HANG, in place of the answer."""
        self.page_size, self.multipart_examples = 100, True
        self._received = set()
        self._lock = threading.Lock()

    def roots(self, project=None):
        roots = [run for run in self.runs.values() if not run.get("parent_run_id")]
        return [run for run in roots if project in (None, self.projects[run["session_id"]]["name"])]

    def children(self, parent):
        found = [run for run in self.runs.values() if run.get("parent_run_id") == parent["id"]]
        return sorted(found, key=lambda run: run["dotted_order"])

    def scores(self, run):
        return {f["key"]: f["score"] for f in self.feedback.values() if f["run_id"] == run["id"]}

    def wait_until(self, arrived):
        for _ in range(1200):
            with self._lock:
                if found := arrived():
                    return found
            self.closing.wait(0.05)
        raise AssertionError("it never arrived")

    def add_project(self, name, **fields):
        project = {"id": str(uuid4()), "reference_dataset_id": None, **fields}
        self.projects[project["id"]] = project | {"name": name, "tenant_id": TENANT}
        return self.projects[project["id"]]

    def add_dataset(self, name, **fields):
        dataset = {"id": str(uuid4()), "name": name, "created_at": _now().isoformat(), **fields}
        self.datasets[dataset["id"]] = dataset
        return dataset

    def respond(self, method, path, headers, body):
        url = urlsplit(path)
        self.requests.append((method, url.path))
        self.bodies.append(path.encode() + body)
        if fault := self.fault(method, url.path):
            return fault
        if headers.get("x-api-key") != KEY:
            return Raw(401, {"detail": f"Invalid key {headers.get('x-api-key')}"})
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if (method, url.path) == ("GET", "/feedback"):  # these may be repeated
            query |= {name: parse_qs(url.query).get(name) for name in ("run", "key")}
        kind = headers.get("content-type", "")
        data = _parts(kind, body) if "multipart" in kind else json.loads(body or "null")
        with self._lock:
            answer = self._answer(method, url.path.strip("/").split("/"), query, data)
            return answer if isinstance(answer, Raw) else Raw(body=json.dumps(answer).encode())

    def _answer(self, method, path, query, data):
        match method, path:
            case "GET", ["info"]:
                flags = {"dataset_examples_multipart_enabled": self.multipart_examples}
                return {"version": "0.18.0", "instance_flags": flags}
            case "GET", ["sessions"]:
                return _listed(self.projects, query, reference_dataset="reference_dataset_id")
            case "POST", ["sessions"]:
                if same := _listed(self.projects, {"name": data["name"]}):
                    return same[0] if query.get("upsert") else CONFLICT
                return self.add_project(**data)
            case "GET", ["datasets"]:
                return _listed(self.datasets, query)
            case "GET", ["datasets", dataset]:
                return self.datasets.get(dataset, MISSING)
            case "POST", ["datasets"]:
                taken = _listed(self.datasets, {"name": data["name"]})
                return CONFLICT if taken else self.add_dataset(**data)
            case "GET", ["examples"]:
                return _listed(self.examples, query, dataset="dataset_id")
            case _, ["v1", "platform", "datasets", dataset, "examples"]:
                examples = [e | {"id": name, "dataset_id": dataset} for name, e in _whole(data)]
                ids = self._examples(method, examples)
                return {"count": len(ids), "example_ids": ids} if ids else CONFLICT
            case _, ["examples", "bulk"]:
                return (
                    (data if method == "POST" else {}) if self._examples(method, data) else CONFLICT
                )
            case "GET", ["feedback"]:
                found = {
                    name: item
                    for name, item in self.feedback.items()
                    if item["run_id"] in query["run"] and item["key"] in query["key"]
                }
                return _listed(found, query)
            case "DELETE", ["feedback", name]:
                self.deleted.add(name)
                return {} if self.feedback.pop(name, None) else MISSING
            case "POST", ["feedback"]:
                return self._score(data)
            case "POST", ["runs", "multipart"]:
                return self._ingest(data)
            case "POST", ["api", "v2", "runs", "query"]:
                return self._query(data)
        return MISSING

    def _examples(self, method, examples):
        ids = [example["id"] for example in examples]
        if method == "POST" and {*self.examples, *self.deleted} & set(ids):
            return []
        for example in examples:
            self.examples[example["id"]] = self.examples.get(example["id"], {}) | example
        return ids

    def _ingest(self, parts):
        items = [(name.partition(".")[0], item) for name, item in _whole(parts)]
        for kind, item in items:
            if kind == "post" and abs(_time(item["start_time"]) - _now()) > timedelta(hours=24):
                return Raw(422, {"detail": "start_time must be within 24 hours of now"})
            if kind == "feedback" and item.get("session_id") not in self.projects:
                return Raw(422, {"detail": "feedback needs a session_id"})
        repeated = len(self.repeated)
        for kind, item in items:
            if kind == "feedback":  # in a batch it cannot opt out
                self._score(item | {"extend_trace_retention": True})
            elif ((kind, item["id"]) in self._received and item["id"] in self.runs) or (
                kind == "patch" and self.runs.get(item["id"], {}).get("end_time")
            ):
                self.repeated.append(item["id"])
            else:
                self._keep(kind, item)
        if len(self.repeated) > repeated:
            return Raw(409, {"error": "Conflict: payloads already received"})
        return Raw(202, {})

    def _keep(self, kind, item):
        """A run is posted once, and patched at most once, and only before it has ended."""
        self._received.add((kind, item["id"]))
        if kind == "post" and not item.get("session_id"):
            name = item["session_name"]
            (project,) = _listed(self.projects, {"name": name}) or [self.add_project(name)]
            item["session_id"] = project["id"]
        earlier = self.runs.get(item["id"], {})  # a patch can overtake its post
        assert earlier.get("dotted_order") in (None, item["dotted_order"])
        if kind == "patch":
            item = {name: value for name, value in item.items() if value is not None}
        self.runs[item["id"]] = earlier | item if kind == "patch" else item | earlier

    def _score(self, item):
        if item.get("session_id") not in self.projects:
            return Raw(422, {"detail": "feedback needs a session_id"})
        if item["id"] in self.feedback or item["id"] in self.deleted:
            self.repeated.append(item["id"])
            return CONFLICT
        self.feedback[item["id"]] = item
        return item

    def _query(self, asked):
        end = _time(asked.get("max_start_time") or _now().isoformat())
        start = _time(asked.get("min_start_time") or (_now() - timedelta(days=1)).isoformat())
        if end - start > timedelta(days=401):
            return Raw(400, {"detail": "the window can span at most 401 days"})
        try:
            fits, root_fits = (read_filter(asked.get(name)) for name in ("filter", "trace_filter"))
        except ValueError as error:
            return Raw(400, {"detail": f"Unable to parse filter: {error}"})
        found = [
            run
            for run in self.runs.values()
            if run["session_id"] in asked["project_ids"]
            and start <= _time(run["start_time"]) < end
            and fits(run)
            and root_fits(self.runs.get(run.get("trace_id"), run))
            and run["id"] in asked.get("ids", [run["id"]])
            and asked.get("is_root") in (None, not run.get("parent_run_id"))
            and asked.get("run_type") in (None, run["run_type"].upper())
        ]
        first = int(asked.get("cursor", 0))
        last = first + min(self.page_size, asked.get("page_size", 100))
        fields = [name.lower() for name in asked.get("selects", ["ID"])]
        items = []
        for run in found[first:last]:
            stats = {key: {"n": 1} for key in self.scores(run)}
            shown = run | {"run_type": run["run_type"].upper(), "feedback_stats": stats}
            shown["parent_run_ids"] = [run["parent_run_id"]] if run.get("parent_run_id") else []
            items.append({name: shown[name] for name in fields if name in shown})
        return {"items": items, "next_cursor": str(last) if last < len(found) else None}


@pytest.fixture
def langsmith(monkeypatch):
    """A deprecated call to the SDK fails the test, from whichever thread."""
    monkeypatch.setattr("moot.langsmith.client.FIRST_PAUSE", 0.01)
    monkeypatch.setattr("moot.secrets._kept", {})
    with LangSmithServer() as running, warnings.catch_warnings():
        # The SDK blames its caller for most of them.
        for category in (DeprecationWarning, FutureWarning):
            warnings.filterwarnings("error", category=category, module=r"(langsmith|moot)\b")
        warnings.filterwarnings("error", message=r"(?is).*(smithdb|session_id|in beta)")
        os.environ.update(running.environment)
        yield running


def _now():
    return datetime.now(UTC)


def _time(text):
    return datetime.fromisoformat(text)


def _listed(items, query, **fields):
    wanted = {
        field: query[name] for name, field in (fields | {"name": "name"}).items() if name in query
    }
    found = [item for item in items.values() if wanted.items() <= item.items()]
    return found[int(query.get("offset", 0)) :][: int(query.get("limit", 100))]


def _parts(content_type, body):
    boundary = content_type.partition("boundary=")[2].strip('"').encode()
    parts = {}
    for part in body.split(b"--" + boundary)[1:-1]:
        head, _, data = part.partition(b"\r\n\r\n")
        assert b"application/json" in head and b"filename" not in head
        parts[re.search(rb'name="([^"]+)"', head)[1].decode()] = json.loads(data)
    return parts


def _whole(parts):
    """A part called `post.ID.inputs` is the field `inputs` of the part `post.ID`."""
    items = {}
    for name, value in parts.items():
        owner, _, field = name.rpartition(".")
        if owner in items:
            items[owner][field] = value
        else:
            items[name] = value
    return items.items()
