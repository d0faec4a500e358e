from toolward import InvalidInput, tool


@tool(name="{{name}}", risk="safe", idempotent=True)
def count_words(text: str) -> str:
    """Repeats a text, and says how many words it has.

    Args:
        text: The text whose words to count.
    """
    words = text.split()
    if not words:
        raise InvalidInput("the text has no words")
    return f"{text} (words: {len(words)})"
