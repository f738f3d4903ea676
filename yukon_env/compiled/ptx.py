"""The compiler's target for NVIDIA's GPUs: from a row kernel to PTX, their assembly language.

The helpers are the very ones that a CPU's kernels link. Only an entry is added, which finds a
thread's row. The driver turns PTX into the machine code of any GPU from 2018 on.
"""

import functools
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from yukon_env.compiled import backend, kernel_cache, notice
from yukon_env.compiled.fingerprints import called, fingerprint
from yukon_env.compiled.jit import KERNELS, Kernel, compiler_fingerprint
from yukon_env.compiled.rows import RowKernel

ENTRY = "entry"
_ENTRY = """
declare i32 @body(ptr, ptr, {kinds})
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
define ptx_kernel void @entry(i64 %rows, {arguments}) {{
  %result = alloca ptr
  %error = alloca ptr
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %within = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, %size
  %narrow = add i32 %first, %within
  %thread = zext i32 %narrow to i64
  %row = udiv i64 %thread, {lanes}
  %lane = urem i64 %thread, {lanes}
  %is_wanted = icmp ult i64 %row, %rows
  br i1 %is_wanted, label %work, label %done
work:
  call i32 @body(ptr %result, ptr %error, {place}, {arguments})
  br label %done
done:
  ret void
}}"""
_OWN_CODE = __spec__.loader.get_code(__name__)  # type: ignore[union-attr]


@functools.cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    return target.create_target_machine("sm_75", opt=3, codemodel="default")


def _linked(function: Any, arguments: Any, name: str) -> Any:
    """On a GPU, a kernel that another calls is linked in, as a helper is."""
    lowered = backend.lower(function, arguments, no_cpython_wrapper=True)
    module = backend.linked(lowered.library)
    module.get_function(lowered.fndesc.llvm_func_name).name = name
    backend.hide_all_but(module, name)
    for callee in backend.callees(module):
        [signature] = KERNELS[callee].declared
        module.link_in(_linked(KERNELS[callee].py_func, signature.args, backend.KERNEL + callee))
        module.get_function(backend.KERNEL + callee).linkage = "internal"
    return module


def entry_module(kernel: RowKernel[...]) -> Any:
    """The optimised LLVM module that becomes a kernel's PTX."""
    place = ["i64 %row"] + ["i64 %lane", f"i64 {kernel.lanes}"] * (kernel.lanes > 1)
    module = _linked(kernel.py_func, (*[types.int64] * len(place), *kernel.arguments), "body")
    kinds = [str(each.type) for each in module.get_function("body").arguments][2:]
    arguments = ", ".join(f"{kind} %a{n}" for n, kind in enumerate(kinds[len(place) :]))
    entry = llvm.parse_assembly(
        _ENTRY.format(
            kinds=", ".join(kinds), arguments=arguments, place=", ".join(place), lanes=kernel.lanes
        )
    )
    for each in (module, entry):
        each.triple, each.data_layout = _machine().triple, str(_machine().target_data)
    module.link_in(entry)
    backend.hide_all_but(module, ENTRY)
    for function in module.functions:  # A call would pass all its arguments through memory.
        is_kept_apart = b"noinline" in b" ".join(function.attributes)
        if not (function.name == ENTRY or function.is_declaration or is_kept_apart):
            function.add_function_attribute("alwaysinline")
    passes = llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    return module


def _file_name(kernel: RowKernel[...]) -> str:
    callees = [each.py_func for each in called(kernel.py_func) if isinstance(each, Kernel)]
    made_from = kernel.py_func, kernel.arguments, kernel.lanes, callees
    digest = fingerprint(made_from, _OWN_CODE, compiler_fingerprint())
    return f"{kernel.py_func.__name__}-ptx-{digest[:24]}.kernel"


def cached(kernel: RowKernel[...]) -> backend.MachineCode | None:
    """From a cache, or else from the wheel."""
    folders = *kernel_cache.cache_folders(), kernel_cache.CARRIED
    return kernel_cache.read(_file_name(kernel), folders)


def build(kernel: RowKernel[...], folders: list[Path]) -> backend.MachineCode:
    def emit() -> backend.MachineCode:
        return backend.MachineCode(_machine().emit_assembly(entry_module(kernel)).encode(), [])

    with global_compiler_lock:
        return kernel_cache.build_once(_file_name(kernel), folders, emit)


def ptx_of(kernel: RowKernel[...]) -> bytes:
    """It is compiled if no cache has it."""
    with global_compiler_lock, notice.off_the_clock():
        if not (code := cached(kernel)):
            with notice.announced(f"{kernel.name} for a GPU"):
                code = build(kernel, list(kernel_cache.cache_folders()))
    return code.object_file
