"""Compiled kernels on disk.

A file's name holds the fingerprint of all that its code was made from, so no file is ever stale:
after a change, another name is looked for.
"""

import contextlib
import hashlib
import marshal
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numba

from yukon_env.compiled.backend import MachineCode
from yukon_env.compiled.notice import tick

CARRIED = Path(__file__).with_name("carried")  # Only a wheel from `make wheel` has this folder.
_SEAL_SIZE = 32


def cache_folders() -> Iterator[Path]:
    """Kernels are looked for in each of these, and saved in the first that can be written."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "yukon-env")
        return
    yield Path(__file__).with_name("__pycache__")
    with contextlib.suppress(RuntimeError):  # No home folder.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "yukon-env")
    if hasattr(os, "getuid"):
        with contextlib.suppress(OSError):
            private = Path(tempfile.gettempdir(), f"yukon-env-{os.getuid()}")
            private.mkdir(mode=0o700, exist_ok=True)
            status = private.lstat()
            # The files hold machine code, so nobody else may be able to plant them.
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield private


def _seal(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


def read(name: str, folders: Iterable[Path]) -> MachineCode | None:
    """A file that is damaged, or was renamed, counts as missing."""
    for folder in folders:
        with contextlib.suppress(OSError):
            content = (folder / name).read_bytes()
            if content[:_SEAL_SIZE] == _seal(name, content[_SEAL_SIZE:]):
                return MachineCode(*marshal.loads(content[_SEAL_SIZE:]))
    return None


def _write(name: str, folders: Iterable[Path], code: MachineCode) -> None:
    payload = marshal.dumps(tuple(code))
    for folder in folders:
        draft = folder / f"{name}.{os.urandom(8).hex()}"
        try:
            draft.write_bytes(_seal(name, payload) + payload)
            draft.replace(folder / name)
            return
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()


@contextlib.contextmanager
def _sole_builder(name: str, folders: Iterable[Path]) -> Iterator[None]:
    """The system frees the lock of a process that dies. With nowhere to write, nobody waits."""
    import filelock

    with contextlib.ExitStack() as held:
        for folder in folders:
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                lock = filelock.FileLock(folder / f"{name}.lock")
                while not lock.is_locked:
                    with contextlib.suppress(filelock.Timeout):
                        held.enter_context(lock.acquire(timeout=1))
                    tick("compiling" if lock.is_locked else "another process is compiling")
                break
        yield


def build_once(name: str, folders: list[Path], build: Callable[[], MachineCode]) -> MachineCode:
    """Build and save a kernel, unless another process does so first."""
    with _sole_builder(name, folders):
        if not (code := read(name, folders)):
            code = build()
            _write(name, folders, code)
        return code
