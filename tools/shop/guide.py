"""Follows docs/start-spring.md as a reader would: installs, saves each file, and types the rest."""

import asyncio
import os
import re
import shlex
import signal
from pathlib import Path

from drill.service import Service
from rig import java
from rig.commands import run
from rig.ports import LOOPBACK, free_port
from rig.programs import REPOSITORY
from rig.spawn import ProcessSpec

from .judge import check
from .stack import DATABASE, Stack
from .waiting import until

PAGE = REPOSITORY / "docs/start-spring.md"
FILE = re.compile(r"ave this as `(.+?)`:\n\n```\w+\n(.*?)```", re.DOTALL)
COMMANDS = re.compile(r"```sh\n(.*?)```", re.DOTALL)


class Job(Service):
    """A shell's background job, which is killed together with its children."""

    def send(self, number: signal.Signals) -> None:
        if self.pid:
            os.killpg(self.pid, number)


async def follow(stack: Stack) -> bool:
    await stack.start_database()
    project, port, page = stack.folder / "project", free_port(), PAGE.read_text()
    for name, text in FILE.findall(page):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    variables = {
        "DATABASE_URL": f"postgres://{LOOPBACK}:{stack.database.port}/{DATABASE}?user=postgres",
        "MAVEN_OPTS": " ".join([*java.QUICK_START, _private_repository(stack.folder)]),
        "SERVER_ADDRESS": LOOPBACK,
        "SERVER_PORT": str(port),
        "no_proxy": "*",
    }

    def shell(folder: Path, script: str) -> list[str]:
        return ["sh", "-ec", f"cd {shlex.quote(str(folder))}\n{script}"]

    async def type_in(folder: Path, script: str) -> str:
        return await asyncio.to_thread(run, shell(folder, script), variables=variables)

    install, serve, deliver = COMMANDS.findall(page.replace(":8080", f":{port}"))
    await type_in(REPOSITORY, f"{install.strip()} --binary {shlex.quote(str(stack.binary))}")
    # Fetches Maven's plugins first, which could take longer than a server is given to start.
    await type_in(project, "mvn -q compile spring-boot:help")
    command = shell(project, serve.strip().removesuffix("&"))
    spec = ProcessSpec(command, ready_text=java.SPRING_READY_TEXT, variables=variables)
    await stack.start(Job(spec, stack.log("application")))

    async def has_finished() -> bool:
        return await stack.count_effects("finished_at IS NOT NULL") > 0

    *deliveries, query, expected = deliver.splitlines()
    await type_in(project, "\n".join(deliveries))
    await until("the effect finished", has_finished, every=0.2)
    printed = (await type_in(project, query)).strip()
    return check(f"# {printed}" == expected, f"{PAGE.name} ends by printing {printed}")


def _private_repository(folder: Path) -> str:
    """A Maven option that shares the user's downloads, and leaves their dev.onceward alone."""
    repository = folder / "maven"
    repository.mkdir()
    for group in Path.home().glob(".m2/repository/*"):
        if group.name != "dev":
            (repository / group.name).symlink_to(group)
    return f"-Dmaven.repo.local={repository}"
