"""A compiler pipeline in which an index does not count from the end when it is negative.

Numba otherwise tests the sign of every index, which is a large part of a loop over bytes or
features. A constant index, as in `array[-1]`, and a slice still count from the end.
"""

from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, ir, typed_passes


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "regretless_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for call, signature in list(state.calltypes.items()):
            if isinstance(call, ir.SetItem) or (isinstance(call, ir.Expr) and call.op == "getitem"):
                array, index, *value = signature.args
                if isinstance(array, types.Array) and index == types.int64:
                    del state.calltypes[call]
                    state.calltypes[call] = signature.replace(args=(array, types.uint64, *value))
        return True


class ForwardIndexing(compiler.CompilerBase):  # type: ignore[misc]
    """For a dispatcher's `pipeline_class`."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, typed_passes.NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]
