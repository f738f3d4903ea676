"""Which of the user's files a piece of their code is made from."""

import ast
import contextlib
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

from yukon_agents.support.user_code import import_from_here

_INSTALLED = [
    Path(each)
    for each in (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
]


def _spec(name: str) -> ModuleSpec | None:
    if name == "__main__" and (file := getattr(sys.modules[name], "__file__", None)):
        return ModuleSpec(name, None, origin=file)
    with contextlib.suppress(ImportError, ValueError, AttributeError):
        return importlib.util.find_spec(name)
    return None


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Also those inside functions. `from a import b` gives both `a` and `a.b`."""
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):
                    base = importlib.util.resolve_name(
                        "." * node.level + (node.module or ""), package
                    )
                    yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _is_library(package: str) -> bool:
    spec = _spec(package)
    places = (spec.origin, *(spec.submodule_search_locations or ())) if spec else ()
    paths = [Path(place) for place in places if place]
    return all(any(path.is_relative_to(root) for root in _INSTALLED) for path in paths)


def source_digests(modules: list[str]) -> dict[str, str]:
    """Of these modules and, in turn, all that they import, apart from installed libraries."""
    import_from_here()
    names, digests = list(modules), {}
    for name in names:
        package = name.partition(".")[0]
        if package in ("yukon_env", "yukon_agents") or (
            name not in modules and _is_library(package)
        ):
            continue
        if (spec := _spec(name)) and spec.origin and Path(spec.origin).is_file():
            source = Path(spec.origin).read_bytes()
            digests[name] = hashlib.sha256(source).hexdigest()
            found = dict.fromkeys(
                [name.rpartition(".")[0] or name, *_imports(source, spec.parent or "")]
            )
            names += [other for other in found if other not in names]
    return digests
