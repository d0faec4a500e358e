"""The `@tool` decorator. It runs while the tool is built, so its work costs a call nothing."""

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, overload

from . import _docstring, _pydantic
from ._results import Blob, Context, InvalidInput
from ._schema import REQUIRED, Json, is_record, object_shape, shape_of

Risk = Literal["safe", "low", "high", "forbidden"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    run: Callable[[Json, Context], Any]
    description: str
    input_schema: Json
    output_schema: Json | None
    risk: Risk
    needs: list[str]
    idempotent: bool
    version: str
    title: str | None


TOOLS: dict[str, Tool] = {}


def register(name: str, tool: Tool) -> None:
    if name in TOOLS:
        raise ValueError(f"two tools are named {name}")
    if tool.risk not in typing.get_args(Risk):
        raise ValueError(f"{name}: risk is 'safe', 'low', 'high' or 'forbidden', not {tool.risk!r}")
    TOOLS[name] = tool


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

    def decorate(function: Function) -> Function:
        tool_name = name or function.__name__
        summary, descriptions = _docstring.parse(function.__doc__)
        try:
            signature = _Signature(function, descriptions)
        except TypeError as error:
            raise TypeError(f"{tool_name}: {error}") from None
        declared = Tool(
            run=signature.call,
            description=description or summary,
            input_schema=signature.input_schema,
            output_schema=signature.output_schema,
            risk=risk,
            needs=[needs] if isinstance(needs, str) else list(needs),
            idempotent=idempotent,
            version=version,
            title=title,
        )
        register(tool_name, declared)
        return function

    return decorate if function is None else decorate(function)


class _Signature:
    """A function's schemas, and how to call it with arguments that fit them."""

    def __init__(self, function: Callable[..., Any], descriptions: dict[str, str]) -> None:
        self._function = function
        self._context_parameters: list[str] = []
        self._default_factories: dict[str, Callable[[], Any]] = {}
        hints = typing.get_type_hints(function, include_extras=True)
        fields: dict[str, tuple[Any, Any]] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"a model passes each argument by name, which `{parameter}` does not allow")
            if name not in hints:
                raise TypeError(f"`{name}` needs a type hint, such as `{name}: str`")
            if hints[name] is Context:
                self._context_parameters.append(name)
            else:
                fields[name] = self._field(name, hints[name], parameter.default)
        self._arguments = object_shape(fields, descriptions)
        self.input_schema = _pydantic.with_definitions_at_root(self._arguments.schema)
        self.output_schema = _output_schema(hints.get("return"))

    def _field(self, name: str, hint: Any, default: Any) -> tuple[Any, Any]:
        if not _pydantic.is_field(default):
            return hint, REQUIRED if default is inspect.Parameter.empty else default
        # In `count: int = Field(1, ge=0)`, Python's own default is the `Field`, not the value in it.
        if default.is_required():
            return Annotated[hint, default], REQUIRED
        self._default_factories[name] = functools.partial(default.get_default, call_default_factory=True)
        return Annotated[hint, default], default.default

    def call(self, arguments: Json, context: Context) -> Any:
        try:
            values = self._arguments.load(arguments)
        except ValueError as error:
            raise InvalidInput(error) from None
        values |= {name: make() for name, make in self._default_factories.items() if name not in values}
        values |= dict.fromkeys(self._context_parameters, context)
        result = self._function(**values)
        if not inspect.iscoroutine(result):
            return result
        import asyncio  # Not at the top, which runs before the sandbox has its `ssl`.

        return asyncio.run(result)


def _output_schema(returned: Any) -> Json | None:
    if _pydantic.is_model(returned):
        return _pydantic.result_schema(returned)
    if is_record(returned) and returned is not Blob:
        return _pydantic.with_definitions_at_root(shape_of(returned).schema)
    return None
