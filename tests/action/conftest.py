import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import parse_qs, urlparse

import pytest

from tests.action.runner import TOKEN, Origin, git, run_action
from tests.action.toy import FILES, GATE


class Api(BaseHTTPRequestHandler):
    """The part of GitHub's API that concerns pull request 7's comments."""

    def answer(self):
        server, url = self.server, urlparse(self.path)
        path = url.path.removeprefix("/repos/team/robot/")
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, body = 404, {}
        server.logins = self.headers.get_all("Authorization")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status = 401
        elif self.command != "GET" and server.refusal:
            status = server.refusal
        elif (self.command, path) == ("GET", "pulls/7"):
            status, body = 200, {"head": {"sha": server.head}}
        elif (self.command, path) == ("GET", "issues/7/comments"):
            query = {name: int(value) for name, (value,) in parse_qs(url.query).items()}
            size = min(query.get("per_page", 30), 100)
            status, body = 200, server.comments[(query.get("page", 1) - 1) * size :][:size]
        elif (self.command, path) == ("POST", "issues/7/comments"):
            status, body = 201, server.add("github-actions[bot]", sent["body"])
        elif self.command == "PATCH" and (found := re.fullmatch(r"issues/comments/(\d+)", path)):
            status, body = 200, server.comments[int(found[1]) - 1]
            body.update(sent)
            server.edits.append(sent["body"])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


class GitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Api)
        self.comments, self.edits, self.head, self.refusal = [], [], None, None

    def add(self, login, body):
        self.comments.append({"id": len(self.comments) + 1, "user": {"login": login}, "body": body})
        return self.comments[-1]

    @property
    def bodies(self):
        return [each["body"] for each in self.comments]


@pytest.fixture
def github():
    with GitHub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "origin")
    git(tmp_path / "origin", "commit", "-q", "--allow-empty", "-m", "Start")
    origin = Origin(tmp_path / "origin")
    origin.commit("main", FILES)
    return origin


@pytest.fixture
def act(origin, github, tmp_path):
    """Runs the action in a new shallow clone. `stubs` names the steps that only pretend."""
    numbers = count()

    def act(event, *, stubs=("install",), checkout=None, head=None, variables=(), **inputs):
        workspace = tmp_path / f"work space {next(numbers)}"
        origin.check_out(checkout or event.sha, workspace)
        github.head = head or event.payload.get("pull_request", {}).get("head", {}).get("sha")
        variables = {
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "no_proxy": "127.0.0.1",
            "PIP_NO_INDEX": "1",
            **{name: str(tmp_path / name) for name in ("SIMGATE_CACHE", "PIP_CACHE_DIR")},
            "HF_HUB_CACHE": str(tmp_path / "HF_HUB_CACHE"),
            **dict(variables),
        }
        usual = {"suite": GATE, "python": sys.executable, "options": "-n 0", "setup": "false"}
        stubs = stubs if isinstance(stubs, dict) else {name: {} for name in stubs}
        ran = run_action(
            event, workspace, tmp_path, usual | inputs, variables=variables, stubs=stubs
        )
        print(ran.log)
        ran.workspace = workspace
        return ran

    return act
