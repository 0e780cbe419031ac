"""Builds the wheel, and follows docs/start-python.md with it, in an empty folder with no Rust."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.servers import BINARY, REPOSITORY, SDK, Database, eventually

PAGE = (REPOSITORY / "docs/start-python.md").read_text()
FILE = re.compile(r"ave this as `(.+?)`:\n\n```\w+\n(.*?)```", re.DOTALL)
# A command, and the comments below it, which are what it prints.
COMMAND = re.compile(r"^([^#\n].*)\n((?:# .*\n)*)", re.MULTILINE)
PACKAGE = """
for part in messages packages toolchains sdk-python; do source "scripts/lib/$part.sh"; done
package_python "$1" "$2"
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Stands for a clone in which scripts/package has run."""
    folder = tmp_path_factory.mktemp("clone")
    # Compressing a debug build's symbols would take most of this test's time.
    subprocess.run(["strip", "-o", folder / "stripped", BINARY], check=True)
    arguments = ["-", folder / "stripped", folder / "target/dist"]
    subprocess.run(["bash", "-euc", PACKAGE, *arguments], cwd=REPOSITORY, check=True)
    yield folder
    shutil.rmtree(folder)


def test_only_the_platforms_wheel_has_the_binary(clone):
    contents = {}
    for wheel in (clone / "target/dist").iterdir():
        with zipfile.ZipFile(wheel) as archive:
            contents[wheel.stem.endswith("-any")] = set(archive.namelist())
    (binary,) = contents[False] - contents[True]
    assert binary.endswith(".data/scripts/onceward")
    assert "onceward/py.typed" in contents[True]
    version = subprocess.run([BINARY, "--version"], capture_output=True, text=True).stdout.split()
    assert binary.startswith(f"onceward-{version[1]}.")


def test_the_start(clone):
    project, tools = clone / "project", clone / "tools"
    project.mkdir()
    tools.mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    for name, text in FILE.findall(PAGE):
        (project / name).write_text(text)

    with contextlib.ExitStack() as stack:
        database = Database("postgres")
        stack.callback(database.drop)
        variables = {
            **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            "PATH": str(tools),
            "CLONE": str(clone),
            "DATABASE_URL": database.url,
            "PIP_CONSTRAINT": str(SDK / "requirements.txt"),
            "PIP_NO_COMPILE": "0",  # pip reads this as the value of --compile.
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        shell = {"cwd": project, "env": variables, "text": True, "stdout": subprocess.PIPE}
        bash, sourced, typed = shutil.which("bash"), "", []
        blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))

        for command, comments in COMMAND.findall(blocks):
            typed.append(command)
            script = [bash, "-ec", f"{sourced}{command.removesuffix('&')}"]
            expected = [line.removeprefix("# ") for line in comments.splitlines()]

            def prints_it(script=script, expected=expected):
                printed = subprocess.run(script, check=True, timeout=240, **shell).stdout
                return [line for line in expected if line in printed]

            if command.startswith("source "):
                sourced += f"{command}\n"
            elif command.endswith("&"):
                job = stack.enter_context(subprocess.Popen(script, process_group=0, **shell))
                stack.callback(os.killpg, job.pid, signal.SIGKILL)
            else:
                # A reader takes longer to type than the worker takes to start.
                eventually(prints_it, expected, seconds=60 if " show " in command else 0)

        assert "onceward demo --exit" in typed
        assert database.effects("evt-1", "state, attempts") == [("succeeded", 1)]
