"""A private Redis server. It saves nothing, since PostgreSQL is the only truth."""

from dataclasses import dataclass
from pathlib import Path

import redis

from config.stack.files import private_folder, write_private
from config.stack.installing import require
from config.stack.ports import LOOPBACK
from config.stack.programs import REDIS


@dataclass(frozen=True)
class Redis:
    folder: Path
    port: int
    password: str

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def prepare(self) -> list[str]:
        """Return the command that serves it. The password is in a file, out of sight of `ps`."""
        settings = private_folder(self.folder) / "redis.conf"
        write_private(
            settings, f'bind {LOOPBACK}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'
        )
        return [str(require(REDIS)), str(settings)]

    def answers(self) -> bool:
        try:
            ping(self.url)
        except redis.RedisError:
            return False
        return True


def ping(url: str) -> None:
    with redis.Redis.from_url(url, socket_connect_timeout=10, socket_timeout=10) as client:
        client.ping()
