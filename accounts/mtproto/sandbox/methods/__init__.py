"""Telegram's methods. Importing a module registers the ones it answers."""

from accounts.mtproto.sandbox.methods import config, difference, login, sending

__all__ = ["config", "difference", "login", "sending"]
