"""A stand-in for NVIDIA's driver, under the real `cuda-bindings`. Use it as `pytest -p stand_in`.

It runs the optimised LLVM module from which a kernel's PTX was emitted, compiled for the host, once
for each thread of the grid. Torch's tensors stay on the CPU. Each access is checked against the
alignment that the code claims for it, and no local or constant gets more than it asks for.
"""

import ctypes
import functools
import re
import subprocess
import tempfile
from ctypes import POINTER, c_char_p, c_int, c_uint, c_void_p
from pathlib import Path
from types import SimpleNamespace

import torch
from llvmlite import binding as llvm

from yukon_agents import compiling, tensor_env
from yukon_env.compiled import ptx

INVALID_DEVICE, INVALID_CONTEXT, INVALID_PTX, NOT_FOUND, MISALIGNED = 101, 201, 218, 500, 716
STREAM = 0x57EA
LIBRARY = """
void *(*find)(const char *);
int cuGetProcAddress_v2(const char *name, void **found, int version, long flags, int *status) {
    *found = find(name);
    return 0;
}
"""
# The last thread runs first, so that no kernel can count on their order.
GRID = """
@ctaid = global i32 0
@ntid = global i32 0
@tid = global i32 0
@stray_bits = global i64 0
define void @check(ptr %place, i64 %low_bits) {{
  %address = ptrtoint ptr %place to i64
  %stray = and i64 %address, %low_bits
  %before = load i64, ptr @stray_bits
  %after = or i64 %before, %stray
  store i64 %after, ptr @stray_bits
  ret void
}}
define i64 @grid(ptr %parameters, i32 %blocks, i32 %size) {{
start:
{loads}
  store i64 0, ptr @stray_bits
  store i32 %size, ptr @ntid
  %threads = mul i32 %blocks, %size
  br label %loop
loop:
  %left = phi i32 [%threads, %start], [%thread, %loop]
  %thread = sub i32 %left, 1
  %block = udiv i32 %thread, %size
  %within = urem i32 %thread, %size
  store i32 %block, ptr @ctaid
  store i32 %within, ptr @tid
  call void @entry({arguments})
  %is_last = icmp eq i32 %thread, 0
  br i1 %is_last, label %done, label %loop
done:
  %stray = load i64, ptr @stray_bits
  ret i64 %stray
}}
"""
PLACE = r"ptr (%[\w.$-]+|[%@]\"[^\"]*\"|@[\w.$-]+|getelementptr [^()]*\([^()]*\))"


def _checked(line):
    """An instruction, after a check of each of its accesses."""
    if re.match(r"  (%\S+ = load|store) ", line):
        claims = [re.search(PLACE + r", align (\d+)", line).groups()]
    elif re.search(r"call void @llvm\.mem(cpy|set|move)", line):
        pattern = r"align (\d+) (?:dereferenceable\(\d+\) )?" + PLACE.removeprefix("ptr ")
        claims = [claim[::-1] for claim in re.findall(pattern, line)]
    else:
        return line
    calls = (f"  call void @check(ptr {place}, i64 {int(align) - 1})\n" for place, align in claims)
    return "".join(calls) + line


def _least_aligned(text):
    text = re.sub(
        r"  %(\S+) = alloca (.*), align (\d+)",
        r"  %padded.\1 = alloca <{ [\3 x i8], \2 }>, align 128"
        r"\n  %\1 = getelementptr i8, ptr %padded.\1, i64 \3",
        text,
    )
    return re.sub(
        r"(?m)^@(\S+) = .*?constant (\[\d+ x i8\]) (.*), align (\d+)$",
        r"@padded\1 = internal constant <{ [\4 x i8], \2 }> "
        r"<{ [\4 x i8] zeroinitializer, \2 \3 }>, align 128"
        r"\n@\1 = internal alias i8, ptr getelementptr (i8, ptr @padded\1, i64 \4)",
        text,
    )


@functools.cache
def on_the_host(kernel):
    module = ptx.entry_module(kernel)
    kinds = [str(each.type) for each in module.get_function(ptx.ENTRY).arguments]
    text = re.sub(r"(?m)^target .*|ptx_kernel |^attributes .*| #\d+", "", str(module))
    text = re.sub(r"(?m)^(declare .*@llvm\.nvvm|.*@llvm\.lifetime).*", "", text)
    text = re.sub(
        r"(?:tail )?call .*@llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x\(\).*",
        r"load i32, ptr @\1, align 4",
        text,
    )
    text = _least_aligned("\n".join(map(_checked, text.splitlines())))
    loads = "\n".join(
        f"  %slot{n} = getelementptr ptr, ptr %parameters, i64 {n}\n"
        f"  %place{n} = load ptr, ptr %slot{n}\n  %value{n} = load {kind}, ptr %place{n}"
        for n, kind in enumerate(kinds)
    )
    arguments = ", ".join(f"{kind} %value{n}" for n, kind in enumerate(kinds))
    # With no further optimising, nothing can assume a check away.
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        opt=0, jit=True
    )
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(text + GRID.format(loads=loads, arguments=arguments)), machine
    )
    engine.finalize_object()
    grid = ctypes.CFUNCTYPE(ctypes.c_int64, c_void_p, c_uint, c_uint)(
        engine.get_function_address("grid")
    )
    grid.engine = engine
    return grid


class Driver:
    """It has no call that waits. `failures` gives a status for a call to return instead."""

    def __init__(self):
        self.version, self.failures, self.contexts, self.launched = 13000, {}, [], []
        self.kernels = list(compiling._GPU_KERNELS.values())

    def cuDriverGetVersion(self, version: POINTER(c_int)):
        version[0] = self.version

    def cuInit(self, flags: c_uint):
        return flags

    def cuDeviceGet(self, device: POINTER(c_int), index: c_int):
        device[0] = index
        return INVALID_DEVICE * (index != 0)

    def cuDevicePrimaryCtxRetain(self, context: POINTER(c_void_p), device: c_int):
        context[0] = 0xC0

    def cuCtxPushCurrent(self, context: c_void_p):
        self.contexts.append(context)

    def cuCtxPopCurrent(self, context: POINTER(c_void_p)):
        context[0] = self.contexts.pop()

    def cuModuleLoadData(self, module: POINTER(c_void_p), image: c_char_p):
        if self.contexts != [0xC0]:
            return INVALID_CONTEXT
        known = [n for n, kernel in enumerate(self.kernels, 1) if ptx.ptx_of(kernel) == image]
        module[0] = max(known, default=0)
        return INVALID_PTX * (not known)

    def cuModuleGetFunction(self, function: POINTER(c_void_p), module: c_void_p, name: c_char_p):
        function[0] = module
        return NOT_FOUND * (b".entry " + name + b"(" not in ptx.ptx_of(self.kernels[module - 1]))

    def cuLaunchKernel(
        self,
        function: c_void_p,
        blocks: c_uint,
        grid_y: c_uint,
        grid_z: c_uint,
        size: c_uint,
        block_y: c_uint,
        block_z: c_uint,
        shared: c_uint,
        stream: c_void_p,
        parameters: c_void_p,
        extra: c_void_p,
    ):
        assert (grid_y, grid_z, block_y, block_z, shared, extra) == (1, 1, 1, 1, 0, None)
        assert blocks > 0 and 0 < size <= 1024 and stream == STREAM
        if self.contexts != [0xC0]:
            return INVALID_CONTEXT
        self.launched.append(kernel := self.kernels[function - 1])
        return MISALIGNED * bool(on_the_host(kernel)(parameters, blocks, size))


DRIVER = Driver()


@functools.cache
def _callback(name):
    method = getattr(DRIVER, name)

    def call(*arguments):
        try:
            return DRIVER.failures.get(name) or method(*arguments) or 0
        except Exception as error:  # ctypes would print it, and return no status.
            print(f"{name}: {error!r}")
            return 999

    return ctypes.CFUNCTYPE(c_int, *method.__annotations__.values())(call)


@ctypes.CFUNCTYPE(c_void_p, c_char_p)
def _find(name):
    return (
        ctypes.cast(_callback(name.decode()), c_void_p).value
        if hasattr(DRIVER, name.decode())
        else None
    )


def pytest_configure():
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libcuda.so.1")
        command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", library, "-xc", "-"]
        subprocess.run(command, input=LIBRARY, text=True, check=True)
        c_void_p.in_dll(ctypes.CDLL(str(library)), "find").value = ctypes.cast(
            _find, c_void_p
        ).value

    class Torch:
        """As `tensor_env` sees it: with one GPU, whose memory is the CPU's."""

        cuda = SimpleNamespace(
            is_available=lambda: True,
            current_device=lambda: 0,
            current_stream=lambda _: SimpleNamespace(cuda_stream=STREAM),
        )

        def device(self, name, index=None):
            return torch.device(name if index is None else "cpu")

        def __getattr__(self, name):
            return getattr(torch, name)

    tensor_env.torch = Torch()
