"""Building every kernel before it is needed, for `yukon compile` and `make wheel`."""

import importlib
import re
from concurrent import futures
from pathlib import Path

import yukon_env
from yukon_agents.evaluation.workers import Workers
from yukon_agents.support.console import progress_bar, say
from yukon_env.compiled import HOST, KERNELS, PORTABLE, cache_folders
from yukon_env.errors import WorkError


def import_kernels() -> None:
    """Fill `KERNELS`. Importing only the modules that define one leaves out torch."""
    for root in (Path(yukon_env.__path__[0]), Path(__file__).parent):
        for file in sorted(root.rglob("*.py")):
            if re.search(rb"\n@(kernel|per_)", file.read_bytes()):
                parts = file.relative_to(root.parent).with_suffix("").parts
                importlib.import_module(".".join(parts).removesuffix(".__init__"))


def _build(module: str, name: str, version: int, wheel_folder: str | None) -> None:
    importlib.import_module(module)
    kernel = KERNELS[name]
    if wheel_folder:
        kernel.build(kernel.declared[version], PORTABLE, [Path(wheel_folder)])
        return
    kernel.build(kernel.declared[version], HOST, list(cache_folders()))
    if not kernel.cached(kernel.declared[version]):
        folders = ", ".join(map(str, cache_folders()))
        raise WorkError(f"kernels cannot be saved in {folders}; set NUMBA_CACHE_DIR to a folder")


def compile_kernels(workers: int | None = None, wheel_folder: str | None = None) -> tuple[int, int]:
    """Returns how many kernels were built, and how many there are."""
    import_kernels()
    pool = Workers(Workers(workers).local_count())
    versions = [
        (kernel, version)
        for kernel in KERNELS.values()
        if kernel.name.startswith(("yukon_env.", "yukon_agents."))
        for version in range(len(kernel.declared))
    ]
    missing = [
        (kernel.py_func.__module__, kernel.name, version, wheel_folder)
        for kernel, version in versions
        if wheel_folder or not kernel.cached(kernel.declared[version])
    ]
    if missing:
        say(f"Compiling {len(missing)} kernels. This happens once.")
        with (
            pool.started(len(missing)) as (executor, _),
            progress_bar("Compiling", log_seconds=4) as show,
        ):
            jobs = [executor.submit(_build, *each) for each in missing]
            for done, job in enumerate(futures.as_completed(jobs), start=1):
                job.result()
                show(done / len(jobs), f"{done} of {len(jobs)} kernels")
    return len(missing), len(versions)
