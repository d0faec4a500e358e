"""The same tool for toolward."""

from toolward import tool


@tool(risk="safe")
def echo(text: str) -> str:
    """Returns its text.

    Args:
        text: Any text.
    """
    return text
