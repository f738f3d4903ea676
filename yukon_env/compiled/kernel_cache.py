"""A disk cache for compiled kernels that cannot go stale.

Numba's own cache watches only the file that holds a function, so a caller keeps old rules after
they change elsewhere. It also needs a writable folder, and its index can be mixed up by processes
that compile at once. Here each signature has one file, replaced atomically and stamped with every
source file that the kernel's module imports.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.compiler import CompileResult

_OWN_IMPORT = re.compile(rb"^from (yukon_\w+)((?:\.\w+)*) import \(?([\w, ]*)", re.MULTILINE)


@functools.cache
def _read(source: Path) -> tuple[bytes, list[Path]]:
    """The digest of a source file, and the project's modules that it imports."""
    text = source.read_bytes()
    imported = []
    for package, path, names in _OWN_IMPORT.findall(text):
        root = Path(sys.modules[package.decode()].__path__[0])
        module = root.joinpath(*path.decode().split("."))
        imported += [module, *(module / name.strip() for name in names.decode().split(","))]
    files = [
        module / "__init__.py" if module.is_dir() else module.with_suffix(".py")
        for module in imported
    ]
    return hashlib.sha256(text).digest(), [file for file in files if file.is_file()]


@functools.cache
def _stamp(source: Path) -> bytes:
    sources = [source]
    for file in sources:
        sources += [other for other in _read(file)[1] if other not in sources]
    return hashlib.sha256(b"".join(_read(file)[0] for file in sources)).digest()


def _folders(source: Path) -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "yukon-env")
        return
    yield source.parent / "__pycache__"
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


@functools.cache
def _announce_compiling() -> None:
    print("yukon-env: compiling kernels for first use; this takes a moment.", file=sys.stderr)


class KernelCache:
    """Stands in for a Numba dispatcher's cache."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        self._source = Path(function.__code__.co_filename)
        # Taken at import, so that an edit made later cannot be credited to the old code.
        self._stamp = _stamp(self._source)

    def _files(self, signature: Any, codegen: Any) -> Iterator[Path]:
        platform = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        key = hashlib.sha256(repr((self._source, signature, platform)).encode()).hexdigest()
        return (folder / f"{self._name}-{key[:20]}.kernel" for folder in _folders(self._source))

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._stamp + payload).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        for file in self._files(signature, context.codegen()):
            with contextlib.suppress(OSError):
                content = file.read_bytes()
                seal, payload = content[:32], content[32:]
                if seal == self._seal(payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        payload = serialize.dumps(result._reduce())
        for file in self._files(signature, result.codegen):
            draft = file.with_suffix(f".{os.urandom(8).hex()}")
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(payload) + payload)
                draft.replace(file)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
