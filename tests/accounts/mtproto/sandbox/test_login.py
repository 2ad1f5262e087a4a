import base64

import pytest
from pyrogram.raw import functions, types
from pyrogram.utils import compute_password_check

from tests.accounts.mtproto.sandbox.client import refused
from tests.support.sandbox import SandboxError

SHOW_QR = functions.auth.ExportLoginToken(api_id=1, api_hash="hash", except_ids=[])
WHO_AM_I = functions.users.GetUsers(id=[types.InputUserSelf()])


def test_a_bot_logs_in_only_with_its_current_token_at_its_own_data_centre(sandbox, connect):
    bot, elsewhere = sandbox.new_bot(dc=4), connect()
    with refused("ACCESS_TOKEN_INVALID"):
        elsewhere.log_in_bot("1:wrong")
    with refused("USER_MIGRATE_X") as caught:
        elsewhere.log_in_bot(bot.token)

    home = connect(dc=caught.value.value).log_in_bot(bot.token)
    assert home(WHO_AM_I)[0].username == bot.username
    sandbox.call("POST", f"/bots/{bot.id}/revoke", {"token": True})
    with refused("SESSION_REVOKED"):
        home.state()
    with refused("ACCESS_TOKEN_EXPIRED"):
        elsewhere.log_in_bot(bot.token)


def test_a_wrong_code_can_be_retried_and_an_expired_one_cannot(sandbox, connect):
    user, client = sandbox.new_user(phone="+34 600 000 001"), connect()
    code_hash = client.send_code(user.phone)
    code = sandbox.account(user.id)["code"]
    sandbox.call("POST", f"/users/{user.id}/expire-code")
    with refused("PHONE_CODE_EXPIRED"):
        client.sign_in(user.phone, code_hash, code)

    code_hash = client.send_code(user.phone)
    with refused("PHONE_CODE_INVALID"):
        client.sign_in(user.phone, code_hash, "wrong")
    assert client.sign_in(user.phone, code_hash, sandbox.account(user.id)["code"]).user.is_self


def test_numbers_that_cannot_log_in_here_say_why(sandbox, connect):
    client, banned = connect(), sandbox.new_user()
    sandbox.change_account(banned.id, banned=True)

    unknown = client.sign_in("+15550100", client.send_code("+15550100"), "12345")
    assert isinstance(unknown, types.auth.AuthorizationSignUpRequired)
    for phone, error in [
        ("12", "PHONE_NUMBER_INVALID"),
        (banned.phone, "PHONE_NUMBER_BANNED"),
        (sandbox.new_user(dc=5).phone, "PHONE_MIGRATE_X"),
    ]:
        with refused(error):
            client.send_code(phone)


def test_a_two_step_password_is_checked_by_srp(sandbox, connect):
    user, client = sandbox.new_user(password="correct horse"), connect()
    code_hash = client.send_code(user.phone)
    with refused("SESSION_PASSWORD_NEEDED"):
        client.sign_in(user.phone, code_hash, sandbox.account(user.id)["code"])

    def check(password):
        proof = compute_password_check(client(functions.account.GetPassword()), password)
        return client(functions.auth.CheckPassword(password=proof))

    with refused("PASSWORD_HASH_INVALID"):
        check("wrong horse")
    assert check(user.password).user.id == user.id


def test_a_scanned_qr_code_logs_in(sandbox, connect):
    user, client = sandbox.new_user(), connect()
    url = "tg://login?token=" + base64.urlsafe_b64encode(client(SHOW_QR).token).decode()
    sandbox.call("POST", f"/users/{user.id}/scan", {"url": url})

    assert isinstance(client.next_push().update, types.UpdateLoginToken)
    assert client(SHOW_QR).authorization.user.id == user.id


def test_a_qr_login_moves_to_the_accounts_data_centre(sandbox, connect):
    user, client = sandbox.new_user(dc=1), connect()
    client(SHOW_QR)
    sandbox.call("POST", f"/users/{user.id}/scan")

    moved = client(SHOW_QR)
    result = connect(dc=moved.dc_id)(functions.auth.ImportLoginToken(token=moved.token))
    assert result.authorization.user.id == user.id


def test_an_expired_qr_code_cannot_be_scanned(sandbox, connect):
    sandbox.settings(login_token_seconds=0)
    connect()(SHOW_QR)

    with pytest.raises(SandboxError, match="expired"):
        sandbox.call("POST", f"/users/{sandbox.new_user().id}/scan")


def test_logging_out_ends_the_session(sandbox, user):
    user(functions.auth.LogOut())

    with refused("AUTH_KEY_UNREGISTERED"):
        user.state()
    assert sandbox.account(user.id)["sessions"] == 0


def test_an_account_is_restricted_then_frozen_then_banned(sandbox, user):
    chat = sandbox.add_chat("group", user.id)

    sandbox.change_account(user.id, restricted=True)
    assert user(WHO_AM_I)[0].restricted
    with refused("USER_BANNED_IN_CHANNEL"):
        user.send(chat)
    sandbox.change_account(user.id, frozen=True)
    config = user(functions.help.GetAppConfig(hash=0)).config
    assert "freeze_since_date" in [entry.key for entry in config.value]
    with refused("FROZEN_METHOD_INVALID"):
        user.send(chat)
    sandbox.change_account(user.id, banned=True)
    with refused("USER_DEACTIVATED_BAN"):
        user(WHO_AM_I)
