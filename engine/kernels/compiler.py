"""How Numba compiles our functions: those that Python calls, and their helpers."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite import binding
from numba import extending, njit, types
from numba.core import cgutils, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Hands a helper's code to its callers as it is, and makes no machine code of it.

    Numba would optimise and assemble each helper, with all that it calls, and then again in each caller. That
    takes longer than the rest of the compilation. A Numba without these methods is slower, and no less right.
    """

    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        code = self._shared_module = self._final_module
        for function in code.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        # Numba then writes to a variable of the helper's, so those must be loaded.
        variables = [str(one) for one in code.global_variables if one.linkage.name == "common"]
        self._final_module = binding.parse_assembly("\n".join(variables))
        self._final_module.name, self._final_module.triple = code.name, code.triple


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": _HelperCompiler,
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
    dispatcher = njit(nogil=True, error_model="numpy", _nrt=False)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        _warn_once(
            "netgolf can write no folder in which to cache its training loop, so every run compiles it anew. "
            "Set NUMBA_CACHE_DIR to a folder that it can write."
        )
    return dispatcher


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(typer))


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
