"""Who did something: a member, an API key, or Pregon itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Actor:
    label: str
    user_id: int | None = None


SYSTEM = Actor("")
