"""A store's folder, which can be made to run out of space."""

import contextlib
import errno
import shutil
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from rig.commands import run_async
from rig.errors import RigError

from .service import Service

# A tmpfs takes only the memory that its files need.
LARGE_SIZE = "size=8g"
MARGIN_BYTES = 32 << 20
# The parent is limited first, so that new children inherit the limit. Errors are ignored, because
# any of the processes may exit meanwhile.
LIMIT_PROCESS_AND_CHILDREN = """
prlimit --pid "$1" --fsize="$2":
for child in $(cat "/proc/$1/task/$1/children"); do prlimit --pid "$child" --fsize="$2":; done
true
"""


class Disk:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.is_mounted = False

    @property
    def method(self) -> str:
        return "a filled tmpfs" if self.is_mounted else "RLIMIT_FSIZE on the writers"

    async def try_to_mount(self) -> None:
        with contextlib.suppress(RigError):
            await run_async(
                ["mount", "-t", "tmpfs", "-o", f"{LARGE_SIZE},mode=755", "drill", self.folder]
            )
            self.is_mounted = True

    async def unmount(self) -> None:
        if self.is_mounted:
            await run_async(["umount", "--lazy", self.folder])

    def full(self, writers: Sequence[Service]) -> contextlib.AbstractAsyncContextManager[None]:
        return self._filled() if self.is_mounted else _size_limited(writers)

    @contextlib.asynccontextmanager
    async def _filled(self) -> AsyncIterator[None]:
        filler = self.folder / "filler"
        size = shutil.disk_usage(self.folder).used + MARGIN_BYTES
        await run_async(["mount", "-o", f"remount,size={size}", self.folder])
        try:
            _fill(filler)
            yield
        finally:
            filler.unlink()
            await run_async(["mount", "-o", f"remount,{LARGE_SIZE}", self.folder])


def _fill(path: Path) -> None:
    with path.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


@contextlib.asynccontextmanager
async def _size_limited(writers: Sequence[Service]) -> AsyncIterator[None]:
    await _limit_file_size(writers, "0")
    try:
        yield
    finally:
        await _limit_file_size(writers, "unlimited")


async def _limit_file_size(writers: Sequence[Service], limit: str) -> None:
    for writer in writers:
        if pid := writer.pid:
            # As the writer's own user, because even root may lack the right to limit another's.
            await run_async(
                ["sh", "-c", LIMIT_PROCESS_AND_CHILDREN, "sh", pid, limit], user=writer.spec.user
            )
