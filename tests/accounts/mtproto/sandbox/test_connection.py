import socket
import struct
import subprocess
import sys
import time
from hashlib import sha256
from io import BytesIO

import pytest
from pyrogram.crypto import aes, rsa
from pyrogram.raw import core, functions, types

from tests.accounts.mtproto.sandbox.client import refused, text_to
from tests.support.sandbox import PROJECT


def test_a_second_main_connection_kills_the_key(sandbox, connect, bot):
    bot.state()
    second = connect(key=bot.key)

    for client in (second, bot):
        with refused("AUTH_KEY_DUPLICATED"):
            client.state()
    assert sandbox.violation_kinds() == ["parallel_connection"]


def test_an_upload_connection_is_not_a_second_main_one(sandbox, connect, bot):
    bot.state()

    assert connect(key=bot.key)(functions.upload.SaveFilePart(file_id=1, file_part=0, bytes=b"x"))
    assert connect(key=bot.key, sandbox_media=True).state().pts == bot.state().pts
    assert sandbox.account(bot.id)["connections_open"] == 1
    assert sandbox.violation_kinds() == []


def test_a_closed_connection_whose_end_is_still_unread_is_no_violation(sandbox, connect, bot, ann):
    bot.state()
    successor = connect(key=bot.key)

    with sandbox.frozen():
        bot.run(bot.session.send(text_to(ann, "last words"), wait_response=False))
        bot.run(bot.session.stop())
        successor.run(successor.session.send(functions.updates.GetState(), wait_response=False))

    successor.send(ann, "first words")
    assert [message["text"] for message in sandbox.messages(bot.id)] == [
        "last words",
        "first words",
    ]
    assert sandbox.violation_kinds() == []


def test_the_socket_closes_when_the_next_ping_does_not_come(bot):
    bot.session.ping_task_event.set()
    started = time.monotonic()
    bot(functions.PingDelayDisconnect(ping_id=1, disconnect_delay=1))

    bot.wait_until_closed()
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize(
    "opening",
    [b"\xef\x12" + b"unknown!" * 9, b"GET / HTTP/1.1\r\n", b"\xef\x7f\xff\xff\xff"],
    ids=["unknown key", "another protocol", "huge frame"],
)
def test_what_cannot_be_read_gets_a_transport_error(sandbox, opening):
    with socket.create_connection(("127.0.0.1", sandbox.port), timeout=20) as connection:
        connection.sendall(opening)
        with connection.makefile("rb") as answer:
            assert answer.read() == b"\x01" + struct.pack("<i", -404)


def test_a_key_made_with_rsa_pad_belongs_to_the_data_centre_it_names(sandbox, connect, monkeypatch):
    plain_rsa = rsa.encrypt

    def rsa_pad(legacy, fingerprint):
        inner = core.TLObject.read(BytesIO(legacy[20:]))
        fields = {name: getattr(inner, name) for name in inner.__slots__}
        data = types.PQInnerDataDc(**fields, dc=3).write().ljust(192, b"\0")
        for key in (bytes([n]) * 32 for n in range(256)):
            sealed = aes.ige256_encrypt(data[::-1] + sha256(key + data).digest(), key, bytes(32))
            block = bytes(a ^ b for a, b in zip(key, sha256(sealed).digest(), strict=True)) + sealed
            if int.from_bytes(block) < rsa.server_public_keys[fingerprint].m:
                break
        return plain_rsa(block, fingerprint)

    monkeypatch.setattr(rsa, "encrypt", rsa_pad)

    assert connect(sandbox_dc=0)(functions.help.GetConfig()).this_dc == 3


def test_a_wrong_salt_is_corrected_with_one_of_the_future_salts(bot):
    salts = bot(functions.GetFutureSalts(num=3)).salts
    bot.session.salt = 1

    bot.state()
    assert bot.session.salt in [salt.salt for salt in salts[:2]]


def test_every_request_in_a_container_is_served(sandbox, bot, ann):
    messages = [bot.run(bot.session.msg_factory.create(text_to(ann, text))) for text in "ab"]
    bot.run(bot.session.send(core.MsgContainer(messages), wait_response=False))

    bot.state()
    assert [message["text"] for message in sandbox.messages(bot.id)] == ["a", "b"]


def test_latency_delays_every_answer(sandbox, bot):
    sandbox.settings(latency_ms=100)
    started = time.monotonic()

    bot.state()
    assert time.monotonic() - started >= 0.1


def test_a_method_it_does_not_know_and_a_key_not_logged_in_are_refused(connect):
    client = connect()

    with refused("INPUT_METHOD_INVALID"):
        client(functions.help.GetSupport())
    with refused("AUTH_KEY_UNREGISTERED"):
        client.state()


def test_everything_that_was_answered_survives_a_kill(sandbox, connect, bot, ann):
    before, public_key = bot.state(), sandbox.public_key_file.read_bytes()
    sent = bot.send(ann, random_id=5)
    sandbox.restart(kill=True)

    again = connect(key=bot.key)
    assert again.send(ann, random_id=5).updates[0] == types.UpdateMessageID(id=sent.id, random_id=5)
    assert again.send(ann).id == sent.id + 1
    assert len(again.difference(before).new_messages) == 2
    assert sandbox.public_key_file.read_bytes() == public_key


def test_two_sandboxes_cannot_share_their_state(sandbox):
    options = ["--state", sandbox.state, "--port", "0", "--control-port", "0"]
    command = [sys.executable, "-m", "accounts.mtproto.sandbox", *options]

    second = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=120)
    assert second.returncode == 1
    assert "another sandbox is using" in second.stderr
