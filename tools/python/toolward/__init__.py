"""Write a toolward tool as a decorated function.

This module needs no WebAssembly, so a tool's functions can be tested with any Python.
`toolward.http`, `toolward.state` and `toolward.host` work only inside the sandbox.
"""

from ._results import Blob, Context, Fatal, InvalidInput, Retryable, ToolError
from ._tool import tool

__all__ = ["Blob", "Context", "Fatal", "InvalidInput", "Retryable", "ToolError", "tool"]
