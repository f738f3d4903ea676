"""Writing files so that a crash or a full disk leaves the earlier content whole."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from yukon_env.errors import InputError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the disk into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


def require_writable(path: Path) -> None:
    """Fail now, before the work, if `path` could not be written afterwards."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _draft_of(path).write_bytes(b"\n")
        finally:
            _draft_of(path).unlink(missing_ok=True)


def require_output(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name {path} must end in {' or '.join(suffixes)}")
    require_writable(path)


def replace_file(path: Path, content: bytes) -> None:
    draft = _draft_of(path)
    with writing(path):
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def sole_use(path: Path, lock_file: Path) -> Iterator[None]:
    """Refuse a second process. The system frees the lock however its holder ends."""
    lock = FileLock(lock_file, blocking=False)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{path} is in use by another process") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            lock_file.unlink()
        lock.release()


def require_format(what: object, found: object, newest: int) -> None:
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{what} has no valid format version")
    if found > newest:
        raise InputError(
            f"{what} has format {found}, newer than this release reads ({newest}); "
            "upgrade yukon-env"
        )
