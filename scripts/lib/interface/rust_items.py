"""Lists the library's public items, from the signatures on rustdoc's pages.

Rustdoc's JSON is unstable, and a reader of it suits one compiler. The pages come from any stable
one, and their signatures are already written as Rust.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path

DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.S)
HEADER = re.compile(r'<h[34] class="code-header">(.*?)</h[34]>', re.S)
SECTION = re.compile(r'<h2 id="[^"]*" class="section-header"')
REEXPORT = re.compile(r'id="reexport\.\w+"><code>(.*?)</code>', re.S)
# Which other traits are automatic depends on the compiler.
THREAD_SAFETY = re.compile(r" !?(Send|Sync) for ")
# What deriving `PartialEq` or `ToSchema` adds behind the scenes.
UNSTABLE = re.compile(r" (StructuralPartialEq|ComposeSchema) for ")


def items(pages: Path) -> Iterator[str]:
    for page in sorted((pages / "onceward").rglob("*.html")):
        module = "::".join(page.parent.relative_to(pages).parts)
        source = page.read_text(encoding="utf-8")
        if reexports := REEXPORT.findall(source):
            yield f"\n{module}"
            yield from (f"  {one_line(reexport)}" for reexport in reexports)
        if declaration := DECLARATION.search(source):
            yield f"\n{module}::{page.stem.partition('.')[2]}"
            lines = [*text(declaration[1]).splitlines(), *methods(source), *traits(source)]
            yield from (f"  {line.rstrip()}" for line in lines if line.strip())


def methods(source: str) -> list[str]:
    """Sorted, so that moving one to another file changes nothing."""
    return sorted(each for each in headers(source, "implementations") if each.startswith("pub "))


def traits(source: str) -> Iterator[str]:
    for section in ("trait-implementations", "foreign-impls", "implementors"):
        # A trait's methods are the trait's business, but its types are ours.
        for header in headers(source, section):
            if header.startswith("impl") and not UNSTABLE.search(header):
                yield header
            elif header.startswith("type"):
                yield f"    {header}"
    yield from filter(THREAD_SAFETY.search, headers(source, "synthetic-implementations"))


def headers(source: str, section: str) -> list[str]:
    part = SECTION.split(source.partition(f'<h2 id="{section}"')[2])[0]
    return [one_line(header) for header in HEADER.findall(part)]


def text(markup: str) -> str:
    markup = re.sub(r'<summary.*?</summary>|<a href="#" class="tooltip".*?</a>', "", markup)
    return html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", "\n", markup)))


def one_line(markup: str) -> str:
    return re.sub(r"(?<=\() |,? (?=\))|,$", "", " ".join(text(markup).split()))
