"""`compile`."""

from typing import Annotated

from yukon_agents.cli.options import AsJson, print_json, whole


def compile(
    *,
    workers: Annotated[int | None, whole("Processes to use. All cores by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compile every kernel now, so that no later command waits: for an image, a cluster or CI.

    Example: yukon compile
    """
    from yukon_agents.compiling import compile_kernels

    compiled, kernels = compile_kernels(workers)
    if as_json:
        return print_json({"kernels": kernels, "compiled": compiled})
    print(f"All {kernels} kernels are ready; {compiled} of them had to be built.")
