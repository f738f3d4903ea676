"""From Python to machine code, and from machine code to a function that Python can call.

Numba optimises and emits each function with all that it calls, so code at the foot of a call tree
is compiled again at every level. Here Numba only translates each function to LLVM's language. A
kernel is then linked with its helpers, and optimised and emitted once.

This file, `ptx.py` and the dispatcher in `jit.py` hold the uses of Numba's private parts.
"""

import contextlib
import ctypes
import gc
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import llvmlite
import numba
from llvmlite import binding as llvm
from numba import _dynfunc
from numba.core import cgutils, compiler, types
from numba.core.codegen import CPUCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate

from yukon_env.compiled.targets import HOST, Target

# Names in a kernel's machine code. Another kernel is known there by this prefix and its own name.
_BODY, _WRAPPER, _ENVIRONMENT, KERNEL = "body", "wrapper", "environment", "kernel:"
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE")


class MachineCode(NamedTuple):
    object_file: bytes
    callees: list[str]  # the kernels that it calls


class Loaded(NamedTuple):
    address: int  # for other kernels
    call: Callable[..., Any]  # for Python; it does not check its arguments' types


def toolchain() -> object:
    """All that shapes machine code, apart from the function and the processor."""
    settings = [repr(getattr(numba.config, name)) for name in _SETTINGS]
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    return llvm.get_process_triple(), versions, settings


class _Unlinked(CPUCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        """Numba would link, optimise and emit here."""
        self._finalized = True

    def _optimize_functions(self, module: Any) -> None:
        """Numba would also simplify declarations and Python's wrapper, to no gain."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not (function.is_declaration or function.name.startswith("_ZN7cpython")):
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        """Numba's passes, less those for inlining, whole-array arithmetic and reference counts."""
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        unused = "inline_closure_likes", "inline_overloads", "nopython_rewrites", "ir_legalization"
        manager.passes = [each for each in manager.passes if each[0].name() not in unused]
        manager.finalize()
        return [manager]


def lower(function: Callable[..., Any], arguments: Any, result: Any = None, **options: Any) -> Any:
    """Numba's `CompileResult` for these types, with LLVM code that is not yet linked."""
    flags, context = compiler.Flags(), cpu_target.target_context
    usual = {"nopython": True, "_nrt": False, "error_model": "numpy", "forceinline": False}
    cpu_target.options.parse_as_flags(flags, usual | options)
    flags.no_compile = flags.no_cfunc_wrapper = True
    library = _Unlinked(context.codegen(), function.__qualname__)
    pipeline = _Pipeline(cpu_target.typing_context, context, library, arguments, result, flags, {})
    return pipeline.compile_extra(function)


def function_type(key: object, signature_for: Callable[[Any], Any]) -> Any:
    """Numba's type for something that compiled code can call."""
    members = {"key": key, "generic": lambda _, arguments, __: signature_for(arguments)}
    return types.Function(type("Template", (AbstractTemplate,), members))


def call_by_linking(key: object, lowered: Any) -> None:
    """From now on, a call of `key` brings this code into the caller."""
    cpu_target.target_context.insert_user_function(key, lowered.fndesc, [lowered.library])


def call_by_name(key: object, name: str, signature: Any) -> None:
    """From now on, a call of `key` goes to the kernel of this name, which `load` is given."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        convention, kinds = context.call_conv, (signature.return_type, signature.args)
        shape = convention.get_function_type(*kinds)
        callee = cgutils.get_or_insert_function(builder.module, shape, KERNEL + name)
        status, result = convention.call_function(builder, callee, *kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    cpu_target.target_context.insert_func_defn([(generate, key, signature.args)])


def linked(library: Any) -> Any:
    module, libraries = library._final_module.clone(), [library]
    for each in libraries:
        if isinstance(each, _Unlinked):
            libraries += [o for o in dict.fromkeys(each._linking_libraries) if o not in libraries]
    # Numba's own code comes last, as LLVM takes from it only what is called by then.
    for each in sorted(libraries[1:], key=lambda each: not isinstance(each, _Unlinked)):
        is_ours = isinstance(each, _Unlinked)
        module.link_in(each._final_module if is_ours else each._get_module_for_linking(), True)
    return module


def hide_all_but(module: Any, *names: str) -> None:
    """LLVM may then drop or change the rest as it likes."""
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name not in names and not symbol.is_declaration:
            symbol.linkage = "internal"


def callees(module: Any) -> list[str]:
    """The kernels that it calls and does not hold."""
    lacking = (each.name for each in module.functions if each.is_declaration)
    return [name.removeprefix(KERNEL) for name in lacking if name.startswith(KERNEL)]


def _machine(target: Target) -> Any:
    kind = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if kind.name.startswith("x86") else "default"
    return kind.create_target_machine(*target, int(numba.config.OPT), relocation, jit=True)


@contextlib.contextmanager
def _no_collecting() -> Iterator[None]:
    """Numba makes millions of small objects, and looking for cycles in them takes a fifth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.collect(1)  # One pass, where each young generation would make its own.
            gc.enable()


def build(function: Callable[..., Any], signature: Any, target: Target) -> MachineCode:
    with _no_collecting():
        lowered = lower(function, signature.args, signature.return_type, nogil=True)
    module, names = linked(lowered.library), lowered.fndesc
    exported = {
        names.llvm_func_name: _BODY,
        names.llvm_cpython_wrapper_name: _WRAPPER,
        names.env_name: _ENVIRONMENT,
    }
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name in exported:
            symbol.name = exported[symbol.name]
    hide_all_but(module, *exported.values())
    machine = _machine(target)
    tuning = llvm.create_pipeline_tuning_options(int(numba.config.OPT))
    tuning.loop_vectorization = numba.config.LOOP_VECTORIZE
    tuning.slp_vectorization = numba.config.SLP_VECTORIZE
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return MachineCode(machine.emit_object(module), callees(module))


def load(function: Callable[..., Any], object_file: bytes, callees: Mapping[str, int]) -> Loaded:
    """Each kernel has an engine to itself, so the names in two kernels cannot clash."""
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), _machine(HOST), numba.config.USE_LLVMLITE_MEMORY_MANAGER
    )
    for name, address in callees.items():
        llvm.add_symbol(KERNEL + name, address)
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    environment = _dynfunc.Environment(function.__globals__)
    slot = ctypes.c_void_p.from_address(engine.get_global_value_address(_ENVIRONMENT))
    slot.value = id(environment)
    wrapper = engine.get_function_address(_WRAPPER)
    call = _dynfunc.make_function(
        sys.modules[__name__], function.__name__, "", wrapper, environment, (engine,)
    )
    return Loaded(engine.get_function_address(_BODY), call)
