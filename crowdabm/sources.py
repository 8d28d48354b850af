"""A digest of crowdabm's own source, and where code compiled from it is kept."""

import os
import shutil
from functools import cache
from glob import glob
from hashlib import blake2b
from tempfile import TemporaryFile

_ROOT = os.path.dirname(__file__)


@cache
def digest(*folders: str, having: bytes = b"") -> str:
    """Of the Python files in these folders, and of any others that hold the text `having`."""
    hashed = blake2b(digest_size=8)
    for name in sorted(glob("**/*.py", root_dir=_ROOT, recursive=True)):
        if (is_within := name.startswith(folders)) or having:
            with open(os.path.join(_ROOT, name), "rb") as file:
                text = file.read().replace(b"\r\n", b"\n")
            if is_within or having in text:
                hashed.update(text)
    return hashed.hexdigest()


@cache
def kernel_folder() -> str | None:
    """A folder for this very source, since Numba sees no change outside a kernel's own file.

    None where nothing can be written; kernels are then compiled in each process.
    """
    name, beside = (
        f"crowdabm-kernels-{digest('rules', having=b'rules.arrays')}",
        os.path.join(_ROOT, "__pycache__"),
    )
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for parent in filter(None, [os.environ.get("NUMBA_CACHE_DIR"), beside, users]):
        try:
            os.makedirs(folder := os.path.join(parent, name), exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError:
            continue
        for outdated in set(glob("crowdabm-kernels-*", root_dir=beside)) - {name}:
            shutil.rmtree(os.path.join(beside, outdated), ignore_errors=True)
        return folder
    return None
