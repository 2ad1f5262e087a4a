"""Who did something: a member, an API key, or Pregon itself."""

from dataclasses import dataclass
from typing import Self

# No user name has a space.
_KEY = "API key "


@dataclass(frozen=True)
class Actor:
    label: str
    user_id: int | None = None

    @classmethod
    def of_key(cls, name: str, prefix: str) -> Self:
        return cls(f"{_KEY}{name} ({prefix})")

    @property
    def is_key(self) -> bool:
        return self.user_id is None and self.label.startswith(_KEY)

    @property
    def identity(self) -> str:
        """Equal for the same person or key, even after a user's name has changed."""
        return f"user:{self.user_id}" if self.user_id else f"label:{self.label}"


SYSTEM = Actor("")
