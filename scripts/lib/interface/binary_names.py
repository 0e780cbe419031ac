"""Lists the names that users of the binary depend on."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

SQL_FUNCTIONS = (
    *("receive", "enqueue", "post", "reverse", "recompute", "balance", "grant_access"),
    *("refund", "transfer", "exact_balance", "declare_unit"),
    *("set_aside", "confirm", "forget_refusal", "sweep"),
    *(f"{verb}_request" for verb in ("claim", "renew", "complete", "release", "abandon")),
)
SQL_VIEWS = ("effects", "ledger_entries", "ledger_lots", "audit_log")
# Like no real name, so that the error lists them all instead of suggesting one.
NONSENSE = "zzzzzz"
LIST, ANY_NAME = "[]", "NAME"


def ask(binary: Path, *arguments: str, config: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        if config is not None:
            Path(folder, "onceward.toml").write_text(config)
        answer = subprocess.run(
            [binary, *arguments], cwd=folder, capture_output=True, text=True, check=False
        )
    return answer.stdout + answer.stderr


def commands(binary: Path, *path: str) -> Iterator[str]:
    page = ask(binary, *path, "-h")
    own_part = page.partition("\nGlobal options:")[0] if path else page
    yield " ".join(page.partition("Usage: ")[2].partition("\n")[0].split())
    flags = re.findall(r"^ {2,6}((?:-\w, )?--[\w-]+(?: <\S+>)?)", own_part, re.M)
    yield from sorted(f"  {flag}" for flag in flags if "--help" not in flag)

    listed = page.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in sorted(set(re.findall(r"^  ([a-z-]+)", listed, re.M)) - {"help"}):
        yield from commands(binary, *path, name)


def settings(binary: Path, *path: str) -> Iterator[str]:
    """Walks the config by putting a wrong name in each place, and reading what was expected."""
    name = ".".join(path).replace(f".{LIST}", LIST)
    error = complaint(binary, (*path, NONSENSE), "0")
    if "expected a sequence" in error:
        yield from settings(binary, *path, LIST)
    elif "expected a table" in error:
        yield from settings(binary, *path, ANY_NAME)
    elif children := expected_names(error):
        for child in sorted(children):
            yield from settings(binary, *path, child)
    else:
        choices = complaint(binary, path, f'"{NONSENSE}"').partition("use one of ")[2]
        yield from [f"{name}.{choice}" for choice in choices.split(", ")] if choices else [name]


def expected_names(error: str) -> list[str]:
    if "available keys: " in error:
        return error.partition("available keys: ")[2].split(", ")
    return re.findall(r"`([^`]+)`", error.partition(f"`{NONSENSE}`, expected")[2])


def complaint(binary: Path, path: tuple[str, ...], value: str) -> str:
    for step in reversed(path[1:]):
        value = f"[{value}]" if step == LIST else f"{{ {step} = {value} }}"
    return ask(binary, "check", config=f"{path[0]} = {value}").partition("\n")[0]


def openapi_document(binary: Path) -> Any:
    """Starts a node with a temporary database on a free port, and reads its document."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "onceward.toml").write_text('[admin]\nlisten = "127.0.0.1:0"\n')
        with subprocess.Popen(
            [binary, "serve", "--json"],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as node:
            try:
                started = node.stdout and node.stdout.readline()
                if not started:
                    raise SystemExit(f"error: the node did not start: {node.communicate()[1]}")
                url = json.loads(started)["admin"] + "/openapi.json"
                with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
                    return json.load(answer)
            finally:
                node.kill()


def routes(binary: Path) -> Iterator[str]:
    for path, methods in sorted(openapi_document(binary)["paths"].items()):
        for method, operation in sorted(methods.items()):
            yield f"{method.upper()} {path}"
            for parameter in operation.get("parameters", []):
                choices = parameter["schema"].get("enum", [])
                yield f"  {parameter['name']} {'|'.join(choices)}".rstrip()


def metrics() -> list[str]:
    files = [file for file in Path("crates").glob("*/src/**/*.rs") if "store" not in file.parts]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    return sorted(set(re.findall(r'"(onceward_[a-z_]+)"', source)))


def printed_schema(binary: Path, scheme: str) -> str:
    script = ask(binary, "migrate", "--print", "--database", f"{scheme}://")
    return " ".join(re.sub(r"--.*", "", script).split())


def mysql(binary: Path) -> list[str]:
    """A private procedure has two underscores after `onceward`."""
    pattern = r"PROCEDURE IF NOT EXISTS (onceward_[a-z]\w*)\( ?(.*?) ?\) (?:BEGIN|CALL|SQL) "
    procedures = re.findall(pattern, printed_schema(binary, "mysql"))
    return [f"PROCEDURE {name}({arguments})" for name, arguments in sorted(procedures)]


def sql(binary: Path) -> Iterator[str]:
    schema = printed_schema(binary, "postgres")
    create = r"CREATE (?:OR REPLACE )?"
    for name in SQL_FUNCTIONS:
        pattern = rf"{create}FUNCTION onceward\.{name}\( ?(.*?) ?\) RETURNS (TABLE ?\(.*?\)|\w+)"
        for arguments, result in re.findall(pattern, schema)[-1:]:
            yield f"FUNCTION onceward.{name}({arguments}) RETURNS {result}"
    for name in SQL_VIEWS:
        pattern = rf"{create}VIEW onceward\.{name} AS SELECT (.*?) FROM "
        for columns in re.findall(pattern, schema)[-1:]:
            while re.search(r"\([^()]*\)", columns):
                columns = re.sub(r"\([^()]*\)", "", columns)
            names = re.findall(r'(\w+)(?: COLLATE "C")?(?:,|$)', columns)
            yield f"VIEW onceward.{name} ({', '.join(names)})"
