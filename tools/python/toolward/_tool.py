"""The `@tool` decorator. It runs while the tool is built, so its work costs a call nothing."""

import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, overload

from . import _docstring
from ._results import Blob, Context
from ._schema import REQUIRED, Json, Shape, is_record, object_shape, shape_of

Risk = Literal["safe", "low", "high", "forbidden"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    description: str
    arguments: Shape
    context_parameter: str | None
    output_schema: Json | None
    risk: Risk
    needs: list[str]
    idempotent: bool
    version: str
    title: str | None


TOOLS: dict[str, Tool] = {}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    risk: Risk = "safe",
    needs: Sequence[str] = (),
    idempotent: bool = False,
    version: str = "0.1.0",
    title: str | None = None,
) -> Callable[[Function], Function]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    risk: Risk = "safe",
    needs: Sequence[str] = (),
    idempotent: bool = False,
    version: str = "0.1.0",
    title: str | None = None,
) -> Any:
    """Offers a function as a tool. Its type hints give the schema, and its docstring the descriptions."""

    def register(function: Function) -> Function:
        tool_name = name or function.__name__
        if tool_name in TOOLS:
            raise ValueError(f"two tools are named {tool_name}")
        if risk not in typing.get_args(Risk):
            raise ValueError(f"{tool_name}: risk is 'safe', 'low', 'high' or 'forbidden', not {risk!r}")
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"{tool_name}: the sandbox has no event loop, so write `def` and not `async def`")
        summary, descriptions = _docstring.parse(function.__doc__)
        hints = typing.get_type_hints(function, include_extras=True)
        returned = hints.pop("return", None)
        context_parameter = next((parameter for parameter, hint in hints.items() if hint is Context), None)
        try:
            arguments = object_shape(_parameters(function, hints), descriptions)
            output_schema = shape_of(returned).schema if is_record(returned) and returned is not Blob else None
        except TypeError as error:
            raise TypeError(f"{tool_name}: {error}") from None
        TOOLS[tool_name] = Tool(
            function=function,
            description=description or summary,
            arguments=arguments,
            context_parameter=context_parameter,
            output_schema=output_schema,
            risk=risk,
            needs=[needs] if isinstance(needs, str) else list(needs),
            idempotent=idempotent,
            version=version,
            title=title,
        )
        return function

    return register if function is None else register(function)


def _parameters(function: Callable[..., Any], hints: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    fields = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"a model passes each argument by name, which `{parameter}` does not allow")
        if name not in hints:
            raise TypeError(f"`{name}` needs a type hint, such as `{name}: str`")
        if hints[name] is not Context:
            fields[name] = (hints[name], REQUIRED if parameter.default is parameter.empty else parameter.default)
    return fields
