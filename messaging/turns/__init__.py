"""A turn: one bounded stretch of work under an account's lease.

Whoever holds an account takes in its updates and serves its urgent lane, whatever it came for.
"""

from messaging.turns.entry import serve, turn

__all__ = ["serve", "turn"]
