"""Running the binary, and calling its routes."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

LIMIT_SECONDS = 60


def wait_until(what: str, is_so: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LIMIT_SECONDS
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting until {what}")
        time.sleep(0.02)


@dataclass
class Node:
    urls: dict[str, str]
    token: str

    def send(self, port: str, path: str, body: object = None, key: str = "") -> HTTPConnection:
        """Sends a request and leaves its answer unread."""
        link = HTTPConnection(self.urls[port].removeprefix("http://"), timeout=LIMIT_SECONDS)
        headers = {"Content-Type": "application/json"}
        if key:
            headers |= {"Idempotency-Key": key, "Authorization": "Bearer mina"}
        if port == "admin":
            headers["Authorization"] = f"Bearer {self.token}"
        if body is None:
            link.request("GET", path, headers=headers)
        else:
            link.request("POST", path, json.dumps(body), headers)
        return link

    def call(self, status: int, port: str, path: str, body: object = None, key: str = "") -> str:
        with closing(self.send(port, path, body, key)) as link:
            answer = link.getresponse()
            text = answer.read().decode()
        if answer.status != status:
            raise RuntimeError(f"{path} answered {answer.status}, not {status}: {text}")
        return text

    def wait_for_effect(self, key: str, state: str, attempts: int) -> None:
        def is_so() -> bool:
            effect = json.loads(self.call(200, "admin", f"/v1/effects/{key}"))
            return bool(effect["state"] == state and effect["attempts"] >= attempts)

        wait_until(f"{key} is {state}", is_so)


@dataclass
class Product:
    binary: Path
    folder: Path
    variables: dict[str, str]

    def start(self, arguments: list[str], lease: str = "1s") -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self.binary, "--json", *arguments],
            cwd=self.folder,
            env={**os.environ, **self.variables, "LEASE": lease, "ONCEWARD_LOG": "error"},
            stdout=subprocess.PIPE,
        )

    def run(self, command: str) -> Any:
        with self.start(command.split()) as process:
            output, _ = process.communicate()
        if process.returncode != 0:
            raise RuntimeError(f"`onceward {command}` exited with {process.returncode}")
        return json.loads(output)

    def order(self, command: str) -> None:
        self.run(f"{command} --operator mina --reason checked")

    @contextmanager
    def serve_until_killed(self, lease: str) -> Iterator[Node]:
        with self.start(["serve"], lease) as process:
            try:
                assert process.stdout is not None
                urls = json.loads(process.stdout.readline())
                yield Node(urls, Path(urls.pop("token_file")).read_text().strip())
            finally:
                process.kill()
