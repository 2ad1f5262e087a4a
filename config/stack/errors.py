"""How the local stack says that it cannot go on."""


class StackError(Exception):
    """The message is for the operator: what is wrong, and what to do about it."""
