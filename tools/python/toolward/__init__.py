"""Write a toolward tool as a decorated function.

The package needs no WebAssembly, so a tool's functions can be tested with any Python: see `toolward.testing`.
"""

from ._results import Blob, Context, Fatal, InvalidInput, Retryable, ToolError
from ._tool import tool

__all__ = ["Blob", "Context", "Fatal", "InvalidInput", "Retryable", "ToolError", "tool"]
