"""Why a message is refused."""


class ContentError(Exception):
    """`field` is a dotted path in the message's JSON, empty for the message as a whole."""

    def __init__(self, field: str, code: str, detail: str) -> None:
        super().__init__(field, code, detail)
        self.field = field
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.field}: {self.detail}" if self.field else self.detail


class MarkupError(Exception):
    """A parser's refusal, at an index of the text that the parser was given."""

    def __init__(self, index: int, detail: str, code: str = "bad_markup") -> None:
        super().__init__(index, detail, code)
        self.index = index
        self.detail = detail
        self.code = code


def position(source: str, index: int) -> str:
    line = source.count("\n", 0, index) + 1
    column = index - source.rfind("\n", 0, index)
    return f"Line {line}, column {column}"
