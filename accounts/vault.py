"""Sessions and tokens at rest: AES-256-GCM, bound to the account and name that they belong to."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from accounts import keyring
from accounts.models import Account, Secret

SESSION = "session"
BOT_TOKEN = "bot_token"

_NONCE_BYTES = 12


def _binding(account_id: int, name: str) -> bytes:
    return f"account:{account_id}:{name}".encode()


def seal(account_id: int, name: str, value: bytes) -> tuple[str, bytes]:
    """Returns the current key's id and the sealed value."""
    key = keyring.keys()[0]
    nonce = os.urandom(_NONCE_BYTES)
    return key.id, nonce + AESGCM(key.material).encrypt(nonce, value, _binding(account_id, name))


def unseal(secret: Secret) -> bytes:
    sealed = bytes(secret.sealed)
    cipher = AESGCM(keyring.find(secret.key_id).material)
    binding = _binding(secret.account_id, secret.name)
    try:
        return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], binding)
    except InvalidTag:
        raise keyring.VaultError(
            f"Key {secret.key_id!r} does not open the {secret.name} of account "
            f"{secret.account_id}: it is another key of that name, or the row was altered."
        ) from None


def put(account: Account, name: str, value: bytes) -> None:
    key_id, sealed = seal(account.pk, name, value)
    Secret.objects.update_or_create(
        workspace_id=account.workspace_id,
        account=account,
        name=name,
        defaults={"key_id": key_id, "sealed": sealed},
    )


def get(account: Account, name: str) -> bytes | None:
    secret = Secret.objects.filter(account=account, name=name).first()
    return None if secret is None else unseal(secret)


def forget(account: Account, *names: str) -> None:
    Secret.objects.filter(account=account, name__in=names).delete()
