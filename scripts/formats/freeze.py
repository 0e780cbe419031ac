"""Saves stores that a binary has filled, for every later version to carry on from."""

import argparse
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from . import backdate, history, stores
from .outside import Outside
from .product import Product

CONFIG = Path(__file__).with_name("onceward.toml")
FIXTURES = Path(__file__).parents[2] / "crates/onceward-cli/tests/formats"
# A frozen request is sent only to the address that it first went to, so the tests listen there too.
# These are below the ports that the system and the test servers pick from.
STORES = {
    "sqlite": (stores.sqlite, 9871),
    "postgres": (stores.postgres, 9872),
    "redis": (stores.redis, 9873),
    "mysql": (stores.mysql, 9874),
}


def freeze(store: str, binary: Path, saved: Path) -> None:
    open_store, port = STORES[store]
    with (
        TemporaryDirectory() as work,
        open_store(Path(work), saved) as variables,
        Outside(port) as outside,
    ):
        config = CONFIG.read_text()
        if "REDIS" in variables:
            config = config.replace("# store", "accept_lost_keys = true\nstore")
        Path(work, CONFIG.name).write_text(config)
        address = f"127.0.0.1:{port}"
        seen = history.play(Product(binary, Path(work), {**variables, "OUTSIDE": address}), outside)
    text = json.dumps({"outside": address, **seen}, indent=1, sort_keys=True)
    (saved / f"{store}.json").write_text(text + "\n")


def checksums(binary: Path, database: str) -> list[str]:
    with TemporaryDirectory() as work:
        Path(work, CONFIG.name).write_text(f'database = "{database}"')
        migrations = Product(binary, Path(work), {}).run("migrate --print")
    return [hashlib.sha256(migration["sql"].encode()).hexdigest() for migration in migrations]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/freeze-formats", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true", help="for a version not yet released")
    parser.add_argument("version", type=int)
    options = parser.parse_args()
    binary, folder = options.binary.resolve(), FIXTURES / str(options.version)
    if not binary.is_file():
        parser.error(f"there is no {binary}")
    if folder.exists() and not options.overwrite:
        parser.error(f"{folder} exists. If that version was never released, give --overwrite")

    with TemporaryDirectory() as made, ThreadPoolExecutor() as pool:
        saved = Path(made, "saved")
        saved.mkdir()
        list(pool.map(lambda store: freeze(store, binary, saved), STORES))
        backdate.folder(saved)
        shutil.copyfile(CONFIG, saved / CONFIG.name)
        urls = [
            "sqlite://unopened.db",
            "postgres://127.0.0.1/unopened",
            "mysql://127.0.0.1/unopened",
        ]
        sums = {url: checksums(binary, url) for url in urls}
        (saved / "migrations.json").write_text(json.dumps(sums, indent=1) + "\n")
        if folder.exists():
            shutil.rmtree(folder)
        shutil.copytree(saved, folder)
    print(f"Saved {folder}")


if __name__ == "__main__":
    main()
