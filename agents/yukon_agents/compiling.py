"""Building every kernel before it is needed, for `yukon compile` and `make wheel`."""

import importlib
import re
from concurrent import futures
from pathlib import Path

import yukon_env
from yukon_agents.evaluation.workers import Workers
from yukon_agents.storage.files import replace_file, writing
from yukon_agents.support.console import progress_bar, say
from yukon_env.compiled import HOST, KERNELS, PORTABLE, cache_folders, ptx
from yukon_env.encodings import ENCODERS
from yukon_env.episodes import EPISODE_KERNELS
from yukon_env.errors import InputError, WorkError

_GPU_KERNELS = {
    kernel.name: kernel
    for kernel in (*EPISODE_KERNELS, *(encoder.kernel for encoder in ENCODERS.values()))
}


def import_kernels() -> None:
    """Fill `KERNELS`. Importing only the modules that define one leaves out torch."""
    for root in (Path(yukon_env.__path__[0]), Path(__file__).parent):
        for file in sorted(root.rglob("*.py")):
            if re.search(rb"\n@(kernel|per_)", file.read_bytes()):
                parts = file.relative_to(root.parent).with_suffix("").parts
                importlib.import_module(".".join(parts).removesuffix(".__init__"))


def _versions(device: str) -> list[tuple[str, int | None]]:
    """Each kernel's name, with the number of one of its signatures, or None for a GPU."""
    if device == "cuda":
        return [(name, None) for name in _GPU_KERNELS]
    return [
        (name, version)
        for name, kernel in KERNELS.items()
        if name.startswith(("yukon_env.", "yukon_agents."))
        for version in range(len(kernel.declared))
    ]


def _is_cached(name: str, version: int | None) -> bool:
    if version is None:
        return bool(ptx.cached(_GPU_KERNELS[name]))
    return bool(KERNELS[name].cached(KERNELS[name].declared[version]))


def _build(name: str, version: int | None, wheel_folder: str | None) -> None:
    importlib.import_module(name.rpartition(".")[0])
    folders = [Path(wheel_folder)] if wheel_folder else list(cache_folders())
    if version is None:
        ptx.build(_GPU_KERNELS[name], folders)
    else:
        kernel = KERNELS[name]
        kernel.build(kernel.declared[version], PORTABLE if wheel_folder else HOST, folders)
    if not (wheel_folder or _is_cached(name, version)):
        places = ", ".join(map(str, folders))
        raise WorkError(f"kernels cannot be saved in {places}; set NUMBA_CACHE_DIR to a folder")


def compile_kernels(
    *devices: str, workers: int | None = None, wheel_folder: str | None = None
) -> tuple[int, int]:
    """Returns how many kernels were built, and how many there are."""
    import_kernels()
    pool = Workers(Workers(workers).local_count())
    versions = [each for device in devices for each in _versions(device)]
    missing = [each for each in versions if wheel_folder or not _is_cached(*each)]
    if missing:
        say(f"Compiling {len(missing)} kernels. This happens once.")
        with (
            pool.started(len(missing)) as (executor, _),
            progress_bar("Compiling", log_seconds=4) as show,
        ):
            jobs = [executor.submit(_build, *each, wheel_folder) for each in missing]
            for done, job in enumerate(futures.as_completed(jobs), start=1):
                job.result()
                show(done / len(jobs), f"{done} of {len(jobs)} kernels")
    return len(missing), len(versions)


def write_ptx(folder: Path) -> None:
    """A file for each of a GPU's kernels, named as the kernel is."""
    with writing(folder, InputError):
        folder.mkdir(parents=True, exist_ok=True)
    for name, kernel in _GPU_KERNELS.items():
        replace_file(folder / f"{name}.ptx", ptx.ptx_of(kernel))
