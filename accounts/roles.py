"""Why a lease is held, which decides who gives way to whom."""

from enum import StrEnum


class Role(StrEnum):
    LISTEN = "listen"
    URGENT = "urgent"
    BULK = "bulk"
    STORY = "story"
    JOB = "job"  # a login, sync or check

    def covers(self, other: "Role") -> bool:
        """Every holder takes in updates and serves the urgent lane, besides its own work."""
        return other in (Role.LISTEN, Role.URGENT) or (other is self and self is not Role.JOB)

    def yields_to(self, other: "Role") -> bool:
        return _RANKS[self] < _RANKS[other]


_RANKS = {Role.LISTEN: 0, Role.URGENT: 0, Role.BULK: 1, Role.STORY: 2, Role.JOB: 2}
