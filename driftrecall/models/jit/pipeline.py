"""The few of numba's passes that code needs if it makes no array.

The others serve closures, `with`, array expressions and reference counts.
"""

from typing import Any, ClassVar

from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from driftrecall.models.jit.lowering import DirectLowering, is_min_or_max


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "driftrecall_lowering"
    lowering_class = DirectLowering


def short_pipeline() -> PassManager:
    pipeline = PassManager("driftrecall")
    for each in (
        untyped_passes.TranslateByteCode,
        untyped_passes.FixupArgs,
        untyped_passes.GenericRewrites,
        untyped_passes.ReconstructSSA,
        typed_passes.NopythonTypeInference,
        typed_passes.PreLowerStripPhis,
        _LoweringPass,
        typed_passes.NoPythonBackend,
    ):
        pipeline.add_pass(each)
    pipeline.finalize()
    return pipeline


class RememberedTyping:
    """A typing context that works out each call's signature once. numba would at every sight."""

    _signatures: ClassVar[dict[tuple[Any, ...], Any]] = {}

    def __init__(self, typing: Any) -> None:
        self._typing = typing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._typing, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        call = function, tuple(args), *kws.items()
        if call not in self._signatures:
            if is_min_or_max(function, args):
                common = self.unify_types(*map(types.unliteral, args))
                self._signatures[call] = common(*[common] * len(args))
            else:
                self._signatures[call] = self._typing.resolve_function_type(function, args, kws)
        return self._signatures[call]
