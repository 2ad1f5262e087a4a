"""Running PostgreSQL, which refuses to be root, on behalf of root.

Its data or its programs may lie under a folder that only root can enter. That folder's
permissions are the operator's, so the process is given a way in and the folder is left alone.
"""

import os
import pwd
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from config.stack.errors import StackError

_SWITCH_USER = """\
import os, sys
uid, gid, *command = sys.argv[1:]
os.setgroups([]); os.setgid(int(gid)); os.setuid(int(uid)); os.execv(command[0], command)"""
_PROBE = 'cd "$1" && test -w "$1" && test -x "$2" && "$2" --version'


@dataclass(frozen=True)
class Identity:
    """Who owns the files, and the words that run a command as that owner."""

    uid: int
    gid: int
    prefix: tuple[str, ...] = ()

    def own(self, path: Path) -> None:
        if path.stat().st_uid != self.uid:
            # The top goes last, so that an interrupted change is taken up again.
            for each in (*path.rglob("*"), path):
                os.chown(each, self.uid, self.gid, follow_symlinks=False)


def identity_for(folder: Path, executable: Path) -> Identity:
    """The least privileged identity that can run the executable and write in the folder."""
    if os.geteuid() != 0:
        return Identity(os.geteuid(), os.getegid())
    for identity in identities():
        if works(identity, folder, executable):
            return identity
    raise StackError(
        f"PostgreSQL will not run as root, and no other user can reach both {folder} and "
        f"{executable}. Run Pregon as an ordinary user, or set PREGON_HOME to a folder that "
        "others can enter, such as /var/lib/pregon."
    )


def identities() -> Iterator[Identity]:
    """From the least privileged to the most."""
    uid, gid = _ordinary_user()
    yield Identity(uid, gid, (sys.executable, "-ISc", _SWITCH_USER, str(uid), str(gid)))
    switch = ("setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups")
    # Containers commonly withhold the first capability and grant the second.
    for capability in ("dac_read_search", "dac_override"):
        keep = (f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}")
        # Without this bit access(2), by which PostgreSQL finds its programs, ignores capabilities.
        yield Identity(uid, gid, (*switch, *keep, "--securebits=+no_setuid_fixup"))
    # In a user namespace root goes by another number and has no capabilities, but owns its files.
    yield Identity(0, 0, ("unshare", "--user", f"--map-user={uid}", f"--map-group={gid}"))


def works(identity: Identity, folder: Path, executable: Path) -> bool:
    probe = [*identity.prefix, "/bin/sh", "-c", _PROBE, "probe", str(folder), str(executable)]
    try:
        identity.own(folder)
        return subprocess.run(probe, capture_output=True, cwd="/").returncode == 0
    except OSError:
        return False


def _ordinary_user() -> tuple[int, int]:
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return user.pw_uid, user.pw_gid
