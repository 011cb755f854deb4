"""Compiles a loop and its parts as one unit.

numba would optimise each part and make machine code of it, and do so again in each caller, up to
the loop. Only the loop is ever run, so parts stay as they were written until it takes them in.
"""

from functools import partial
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from driftrecall.models.jit.interrupts import interrupt_put_off
from driftrecall.models.jit.pipeline import RememberedTyping, short_pipeline
from driftrecall.models.jit.undisturbed import undisturbed


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Part(_Unoptimised):
    """It has no machine code, so it also stands in for the generator that would hold that."""

    @property
    def codegen(self) -> "_Part":
        return self

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def set_env(self, name: str, environment: object) -> None:
        pass


class _Loop(_Unoptimised):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        self._exported = {function.name for function in self.get_defined_functions()}
        needed = self._linking_libraries = list(dict.fromkeys(self._linking_libraries))
        for library in needed:
            if isinstance(library, _Part):
                needed += (each for each in library._linking_libraries if each not in needed)
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name not in self._exported:
                function.linkage = llvm.Linkage.internal
        # Most loops run over a few classes, so longer code for them would only take time to make.
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = True
        options.inlining_threshold = 1000  # A call passes seven words for each array.
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class LoopCompiler(Compiler):  # type: ignore[misc]
    library_type: type = _Loop

    @interrupt_put_off()
    def compile_extra(self, function: Any) -> Any:
        library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return undisturbed(partial(super().compile_extra, function))

    def define_pipelines(self) -> Any:
        if self.state.flags.nrt:
            return super().define_pipelines()
        self.state.typingctx = RememberedTyping(self.state.typingctx)
        return [short_pipeline()]


class PartCompiler(LoopCompiler):
    library_type = _Part
