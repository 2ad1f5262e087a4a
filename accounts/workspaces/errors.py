"""How an operation says no. The API makes it a problem document, the console a message."""

from django_stubs_ext import StrOrPromise


class Refusal(Exception):
    """`detail` says what is wrong and what to do; `field` is a dotted path into the input."""

    status = 400

    def __init__(self, detail: StrOrPromise, *, code: str = "invalid", field: str = "") -> None:
        super().__init__(str(detail))
        self.detail = str(detail)
        self.code = code
        self.field = field


class OverPlan(Refusal):
    """The workspace's plan does not allow more."""

    status = 402


class Conflict(Refusal):
    """The input is sound, but the present state forbids it."""

    status = 409
