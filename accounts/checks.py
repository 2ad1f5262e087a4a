"""Django system checks on the encryption keys."""

from typing import Any

from django.core.checks import CheckMessage, Error, Warning

from accounts import keyring


def key_age(**_options: Any) -> list[CheckMessage]:
    if not keyring.overdue():
        return []
    message = f"The key that encrypts sessions is {keyring.age_days()} days old."
    return [Warning(message, hint="Run `pregon rotate_keys`.", id="accounts.W001")]


def keys_readable(**_options: Any) -> list[CheckMessage]:
    """Only for `check --deploy`: an error in the usual checks would keep workers from starting."""
    try:
        keyring.keys()
    except keyring.VaultError as error:
        hint = "`pregon rotate_keys --print-key` makes a key."
        return [Error(str(error), hint=hint, id="accounts.E001")]
    return []
