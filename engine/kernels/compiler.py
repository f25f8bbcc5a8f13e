"""How Numba compiles our functions: those that Python calls, and their helpers."""

import gc
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import binding
from numba import extending, njit, typeof, types
from numba.core import cgutils, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])
ZERO, ONE, NO, YES = cast(tuple[int, int, bool, bool], (np.intp(0), np.intp(1), np.False_, np.True_))
"""To pass to helpers. For each literal, Numba would compile the helper once more."""


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise and assemble each helper, with all that it calls, and then again in each caller.

    That takes longer than the rest of the compilation, so these libraries leave it all to be done once.
    """

    _final_module: Any

    def add_ir_module(self, module: Any) -> None:
        """Left to itself, LLVM would inline all into one huge function, which is slow to optimise."""
        for function in module.functions:
            is_ours = function.blocks and function.linkage in ("", "weak_odr")
            if is_ours and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout


class _HelperLibrary(_Library):
    """Hands a helper's code to its callers as it is, and makes no machine code of it."""

    _variables: tuple[str, ...] = ()
    _needs: tuple[Any, ...] = ()
    """All that it calls, however indirectly. They are linked only for a caller that is no helper."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.blocks and not function.linkage:
                function.linkage = "weak_odr"  # several callers may bring it along
        self._variables += tuple(str(one) for one in module.global_values if one.linkage == "common")
        super().add_ir_module(module)

    def add_linking_library(self, library: Any) -> None:
        self._needs = tuple(dict.fromkeys([*self._needs, library, *getattr(library, "_needs", ())]))

    def _optimize_final_module(self) -> None:
        code = self._shared_module = self._final_module
        # Numba then writes to a variable of the helper's, so those must be loaded.
        self._final_module = binding.parse_assembly("\n".join(self._variables))
        self._final_module.name, self._final_module.triple = code.name, code.triple

    def _get_module_for_linking(self) -> Any:
        own_code = codegen.JITCodeLibrary._get_module_for_linking
        whole = own_code(self).clone()
        for library in self._needs:
            whole.link_in(own_code(library), preserve=True)
        return whole


class _EntryLibrary(_Library):
    """For a function that Python calls. Its helpers are private, so LLVM drops what they never read."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name in ("weak_odr", "linkonce_odr"):
                function.linkage = "private"
        super()._optimize_final_module()


def _compiler_for(library: type[_Library]) -> type:
    class Compiler(compiler.Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

        def define_pipelines(self) -> Any:
            (pipeline,) = super().define_pipelines()
            pipeline.passes = [one for one in pipeline.passes if one[0].name() not in _NEEDLESS_PASSES]
            return [pipeline]

    return Compiler


_NEEDLESS_PASSES = {"inline_closure_likes", "nopython_rewrites", "inline_overloads"}
"""They are for closures and for arithmetic on whole arrays, which the kernels don't use."""
OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": _compiler_for(_HelperLibrary),
}


def compiled(function: Function) -> Function:
    return cast(Function, njit(forceinline=False, **OPTIONS)(function))  # or it follows its first caller


def inlined(function: Function) -> Function:
    return cast(Function, njit(forceinline=True, **OPTIONS)(function))


def allocating(function: Function) -> Function:
    """For one that makes arrays. The rest of the loop runs without Numba's reference counts."""
    return cast(Function, njit(forceinline=False, **OPTIONS | {"_nrt": True})(function))


def source_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.py"))))).hexdigest()[:12]


_DIGEST = source_digest(Path(__file__).parents[1])
_warn_once = cache(logging.getLogger(__name__).warning)


def cached(function: Callable[..., Any]) -> Any:
    """For Python to call. It runs outside the global lock, makes no arrays, and is compiled only once."""
    # Numba's cache watches only the function's own file, so all of the engine goes into its name there.
    function.__qualname__ += "_" + _DIGEST
    options = OPTIONS | {"no_cpython_wrapper": False, "pipeline_class": _compiler_for(_EntryLibrary)}
    dispatcher = njit(nogil=True, **options)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        _warn_once(
            "netgolf can write no folder in which to cache its training loop, so every run compiles it anew. "
            "Set NUMBA_CACHE_DIR to a folder that it can write."
        )
    return dispatcher


@contextmanager
def collector_paused() -> Iterator[None]:
    """Looking for garbage among the compiler's objects would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.freeze()  # and back, which leaves them to the next full collection
            gc.unfreeze()
            gc.enable()


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(typer))


def address_of(dispatcher: Any, *arguments: Any) -> int:
    """Load or compile a `cached` function that returns nothing, for arguments like these."""
    dispatcher.compile(kinds := tuple(map(typeof, arguments)))
    result = dispatcher.overloads[kinds]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@intrinsic
def call_at(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call what `address_of` found. So the caller's compilation need not wait for code that few runs use."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        kind = context.call_conv.get_function_type(types.none, arguments).as_pointer()
        function, given = builder.inttoptr(values[0], kind), cgutils.unpack_tuple(builder, values[1])
        status, _ = context.call_conv.call_function(builder, function, types.none, arguments, given)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)

    return types.none(types.intp, types.StarArgTuple.from_types(arguments)), emit


@intrinsic
def keep_loops_rolled(typing: Any) -> Any:
    """Tell LLVM not to unroll the calling function. Our loops are short: it costs compile and run time."""
    return types.none(), lambda context, builder, *_: builder.function.attributes.add("optsize")


def one_of(functions: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Compile a table of functions into one, whose first argument says which of them to call."""

    def call(typing: Any, index: Any, *arguments: Any) -> Any:
        kinds = [types.Dispatcher(function) for function in functions]
        signatures = [typing.resolve_function_type(kind, arguments, {}) for kind in kinds]
        returned = signatures[0].return_type

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            result = cgutils.alloca_once(builder, context.get_value_type(returned))
            given, end = cgutils.unpack_tuple(builder, values[1]), builder.append_basic_block()
            cases = [builder.append_basic_block() for _ in kinds]
            switch = builder.switch(values[0], cases[0])
            for number, (case, kind, signature) in enumerate(zip(cases, kinds, signatures, strict=True)):
                switch.add_case(number, case)
                builder.position_at_end(case)
                builder.store(context.get_function(kind, signature)(builder, given), result)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return returned(types.intp, types.StarArgTuple.from_types(arguments)), emit

    return intrinsic(call)
