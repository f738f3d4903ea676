"""`compile`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from yukon_agents.cli.options import AsJson, print_json, whole


def compile(
    *,
    device: Annotated[str, Parameter(help="cpu, or cuda, which needs no GPU.")] = "cpu",
    to: Annotated[Path | None, Parameter(help="With cuda, a folder for each kernel's PTX.")] = None,
    workers: Annotated[int | None, whole("Processes to use. All cores by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compile every kernel now, so that no later command waits: for an image, a cluster or CI.

    Example: yukon compile
    """
    from yukon_agents.compiling import compile_kernels, write_ptx
    from yukon_env.errors import InputError, one_of

    device = one_of("device", device, ("cpu", "cuda"))
    if to and device != "cuda":
        raise InputError("--to writes a GPU's kernels, so it needs --device cuda")
    compiled, kernels = compile_kernels(device, workers=workers)
    if to:
        write_ptx(to)
    if as_json:
        return print_json({"kernels": kernels, "compiled": compiled})
    print(f"All {kernels} kernels are ready; {compiled} of them had to be built.")
