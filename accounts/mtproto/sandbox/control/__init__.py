"""The HTTP routes that play people and Telegram's moods. Importing a module registers its own."""

from accounts.mtproto.sandbox.control import accounts, chats, moods, people, record

__all__ = ["accounts", "chats", "moods", "people", "record"]
