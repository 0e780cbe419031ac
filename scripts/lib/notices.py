"""Prints the licence notices of everything that is linked into the binary.

Files are searched for at any depth, because the C libraries that crates bundle have their own.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NOTICE = re.compile(r"(?i)(un)?licen[cs]e|copying|copyright|notice")
NOT_COMPILED = {"contrib", "debian", "external", "packaging", "test", "tests", "util"}
# A build dependency, but what it builds is linked in.
BUNDLERS = {"openssl-src"}

PREFACE = """\
Onceward contains the software below. Where a licence offers a choice, Onceward takes a permissive
one. It also contains the Rust standard library (MIT OR Apache-2.0, copyright the Rust project's
contributors) and SQLite, which is in the public domain.
"""
RULE = "=" * 100


def run(*command: str) -> str:
    return subprocess.check_output(command, text=True, encoding="utf-8")


def linked_packages() -> Iterator[Any]:
    build = ("--locked", "--all-features")
    edges = "--edges=normal,no-proc-macro"
    tree = run("cargo", "tree", *build, "--package=onceward-cli", edges, "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = run("rustc", "--print=host-tuple").strip()
    metadata = run("cargo", "metadata", *build, "--format-version=1", "--filter-platform", host)
    for package in json.loads(metadata)["packages"]:
        is_linked = (package["name"], f"v{package['version']}") in linked
        if package["source"] and (is_linked or package["name"] in BUNDLERS):
            yield package


def notices(package: Any) -> Iterator[tuple[str, str]]:
    """Where each of its notices is from, and the text."""
    root = Path(package["manifest_path"]).parent
    files = (file.relative_to(root) for file in root.rglob("*") if file.is_file())
    places = sorted(
        place
        for place in files
        if any(map(NOTICE.match, place.parts))
        and place.suffix != ".rs"
        and NOT_COMPILED.isdisjoint(place.parts)
    )
    for place in places:
        yield str(place), (root / place).read_text(encoding="utf-8", errors="replace")
    # A bundled library's notice does not cover the crate itself.
    if not any(NOTICE.match(place.parts[0]) for place in places):
        yield "published with no licence file", standard_text(package)


def standard_text(package: Any) -> str:
    if "Apache-2.0" in package["license"]:
        return Path("LICENSE-APACHE").read_text()
    if package["license"] == "MIT":
        holders = ", ".join(package["authors"]) or f"the authors of {package['name']}"
        terms = Path("LICENSE-MIT").read_text().partition("\n\nPermission")[2]
        return f"MIT License\n\nCopyright (c) {holders}\n\nPermission{terms}"
    sys.exit(f"error: {package['name']} has no text for its licence, {package['license']}")


def main() -> None:
    texts: dict[str, str] = {}
    sources: dict[str, list[str]] = defaultdict(list)
    print(PREFACE)
    for package in linked_packages():
        name = f"{package['name']} {package['version']}"
        print(f"{name}: {package['license']}")
        for place, text in notices(package):
            words = " ".join(text.split())
            texts.setdefault(words, text.strip("\n"))
            sources[words].append(f"{name} ({place})")
    for words, text in texts.items():
        print("", RULE, *sources[words], RULE, text, sep="\n")


if __name__ == "__main__":
    main()
