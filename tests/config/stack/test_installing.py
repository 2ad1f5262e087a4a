"""Installing, against package managers that are shell scripts on a PATH of their own."""

import os
import shutil
from dataclasses import replace

import pytest

from config.stack.errors import StackError
from config.stack.installing import require
from config.stack.programs import Program, find

SERVER = Program("Server", ("server",), 7, apt="server-deb", brew="server-deb", conda="server")
MKDIR, CP = shutil.which("mkdir"), shutil.which("cp")


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Put a script on the PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    def put(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return put


def _micromamba(put, then=""):
    package = put("package", "echo Server v=8.1.0")
    put("micromamba", f'{MKDIR} -p "$5/bin" && {CP} {package} "$5/bin/server"; {then}')


def test_a_program_that_is_new_enough_is_used_as_it_is(put, capfd):
    server = put("server", "echo 'server (Server) 7.0.15'")
    assert require(SERVER) == server
    assert capfd.readouterr().err == ""


def test_data_can_ask_for_its_own_major_version(put):
    server = put("server", "echo 'server (Server) 17.2'")
    assert (find(SERVER, 17), find(SERVER, 16)) == (server, None)


def test_one_that_is_too_old_is_joined_by_conda_forges_once(put, capfd):
    put("server", "echo Server v=6.2.1")
    _micromamba(put)
    assert require(SERVER) == require(SERVER) == SERVER.own_prefix / "bin" / "server"
    assert capfd.readouterr().err.count("Installing it from conda-forge") == 1


def test_apt_is_tried_when_micromamba_fails_halfway(put, tmp_path, capfd):
    _micromamba(put, then="exit 1")
    put("sudo", '[ "$1" = --non-interactive ] && shift; exec "$@"')
    folder = tmp_path / "bin"
    put("apt-get", f"{CP} {folder}/package {folder}/server")
    assert require(SERVER) == folder / "server"
    assert not SERVER.own_prefix.exists()
    assert "Installing it with apt" in capfd.readouterr().err


def test_with_no_package_manager_the_operator_is_given_the_command(put):
    with pytest.raises(StackError, match=r"(?s)Server 7 or later is needed.*install server-deb"):
        require(SERVER)


def test_a_package_that_would_start_a_service_is_only_unpacked(put, tmp_path):
    """On a machine with no package lists, where the first download fails."""
    for tool in ("sh", "mkdir", "rm", "id", "grep", "cp"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool, path=os.defpath))
    package = put("package", "echo Server v=8.1.0")
    put("apt-get", 'case "$*" in *update) ;; *Lists=*download*) : >server.deb ;; *) exit 1 ;; esac')
    put(
        "dpkg-deb",
        f"[ $1 = --field ] || {{ mkdir -p $3/usr/bin; cp {package} $3/usr/bin/server; }}",
    )
    assert require(replace(SERVER, unpacked=True)) == SERVER.own_prefix / "usr/bin/server"
