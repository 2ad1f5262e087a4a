"""The queues, and what the Celery app shares with the jobs that run in it."""

import threading
from enum import StrEnum
from typing import Any


class Queue(StrEnum):
    HIGH = "broadcast:high"
    NORMAL = "broadcast:normal"
    LISTEN = "inbox:listen"
    STORY = "story:publish"
    SYNC = "sync:groups"
    WARMING = "warming"
    BACKGROUND = "background"


#: A guard on task starts in one worker. Telegram's limits are kept by the lease's holder.
RATE_LIMITS = {
    Queue.HIGH: "500/s",
    Queue.NORMAL: "200/s",
    Queue.LISTEN: "100/s",
    Queue.STORY: "50/s",
    Queue.SYNC: "50/s",
    Queue.WARMING: "50/s",
    Queue.BACKGROUND: "1000/s",
}

#: Filled as `tasks.py` modules load; beat copies it into django-celery-beat when it starts.
SCHEDULE: dict[str, dict[str, Any]] = {}

#: Threads get no signal, so long jobs watch this.
shutting_down = threading.Event()
