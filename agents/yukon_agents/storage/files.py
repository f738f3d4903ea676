"""Writing files so that a crash or a full disk leaves the earlier content whole."""

import contextlib
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from yukon_env.errors import InputError, WorkError, quoted

PathLike = str | os.PathLike[str]
_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)


class HeldOpenError(WorkError):
    """Windows does not let a file be replaced while another program reads it."""


def as_path(what: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{what} must be a path, not {quoted(value)}")
    return Path(value)


@contextlib.contextmanager
def writing(path: Path, failure: type[Exception] = WorkError) -> Iterator[None]:
    """Turn a failure of the disk into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise failure(f"cannot write {path}: {error.strerror or error}") from error


@contextlib.contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.draft")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Fail now, before the work, if `path` could not be written afterwards."""
    with writing(path, InputError):
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: it is read-only")
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        with _draft_of(target) as draft:
            draft.write_bytes(b"\n")


def require_output(path: PathLike, *suffixes: str) -> Path:
    path = as_path("the output", path)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name {path} must end in {' or '.join(suffixes)}")
    require_writable(path)
    return path


def replace_file(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Through a symbolic link, it is the link's target that is replaced."""
    target = Path(os.path.realpath(path))
    with writing(path), _draft_of(target) as draft:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        for wait in _WAITS:
            with contextlib.suppress(PermissionError):
                draft.replace(target)
                return
            time.sleep(wait)
        raise HeldOpenError(f"cannot replace {path}: another program may have it open")


@contextlib.contextmanager
def sole_use(path: Path, lock_file: Path, wait: float = 0) -> Iterator[None]:
    """Refuse a second process, after `wait` seconds. The lock ends however its holder does."""
    lock = FileLock(lock_file, timeout=wait)
    with writing(path, InputError):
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


def require_fields(where: object, content: object, shape: object) -> None:
    """Refuse stored JSON that lacks a field of a `TypedDict`, or has one of another type."""
    try:
        msgspec.convert(content, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{where} is damaged: {error}") from None
