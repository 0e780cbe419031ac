"""Runs servers that refuse to run as root, such as PostgreSQL, as the user `nobody`."""

import os
import pwd
import tempfile
from pathlib import Path
from typing import Any

User = pwd.struct_passwd


def unprivileged() -> User | None:
    """The user to switch to, or None if this process is not root's."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def popen_options(user: User | None) -> dict[str, Any]:
    if user is None:
        return {}
    # The user may have no right to enter the current folder.
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": "/"}


def give_to_unprivileged(*paths: Path) -> None:
    if user := unprivileged():
        for path in paths:
            os.chown(path, user.pw_uid, user.pw_gid)


def make_run_folder(prefix: str, parent: Path | None = None) -> Path:
    """A temporary folder, through which another user can reach a subfolder of its own."""
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).resolve()
    folder.chmod(0o711)
    return folder
