from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    words: str


def ok(words: str) -> Finding:
    return Finding(Verdict.OK, words)


def warning(words: str) -> Finding:
    return Finding(Verdict.WARNING, words)


def failed(words: str) -> Finding:
    return Finding(Verdict.FAILED, words)
