"""How Numba compiles our functions: those that Python calls, and their helpers."""

import gc
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite import binding
from numba import extending, njit, typeof, types
from numba.core import cgutils, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise and assemble each helper, with all that it calls, and then again in each caller.

    That takes longer than the rest of the compilation, so these libraries leave it all to be done once.
    A Numba that doesn't call their private methods is slower, and no less right.
    """

    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout


class _HelperLibrary(_Library):
    """Hands a helper's code to its callers as it is, and makes no machine code of it."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:  # LLVM would inline all that is called once, and then be slow
            if function.blocks and "netgolf" in function.name and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        code = self._shared_module = self._final_module
        for function in code.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        # Numba then writes to a variable of the helper's, so those must be loaded.
        variables = [str(one) for one in code.global_variables if one.linkage.name == "common"]
        self._final_module = binding.parse_assembly("\n".join(variables))
        self._final_module.name, self._final_module.triple = code.name, code.triple


class _EntryLibrary(_Library):
    """For a function that Python calls. Its helpers are private, so LLVM drops what they never read."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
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


class _BorrowedType(types.NamedTuple):  # type: ignore[misc]
    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.instance_class.__name__, ()


@extending.register_model(_BorrowedType)
class _BorrowedModel(extending.models.TupleModel):  # type: ignore[misc]
    def get_argument_type(self) -> Any:
        return self.get_value_type().as_pointer()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return cgutils.alloca_once_value(builder, value)

    def from_argument(self, builder: Any, value: Any) -> Any:
        return builder.load(value)

    def traverse(self, builder: Any) -> list[Any]:
        return []

    def inner_models(self) -> list[Any]:
        return []


def borrowed(kind: Function) -> Function:
    """For a NamedTuple whose arrays Python holds. Helpers pass on its address, and count no references.

    Numba would spell out every field of every array at each call, which is slow to compile.
    """
    extending.typeof_impl.register(kind)(lambda fields, _: _BorrowedType(list(map(typeof, fields)), kind))
    return kind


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
