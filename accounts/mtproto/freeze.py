"""A frozen user account can still read, so only its configuration tells before a send does."""

from pyrogram import raw

from accounts.mtproto.client import Telegram


def is_frozen(telegram: Telegram) -> bool:
    config = telegram.ask(raw.functions.help.GetAppConfig(hash=0)).config
    return any(entry.key == "freeze_since_date" and entry.value.value for entry in config.value)
