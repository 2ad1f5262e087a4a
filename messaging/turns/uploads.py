"""Gives Telegram each file once for an account, beside the turn, so that nothing waits on it."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from accounts.lease import Lease
from accounts.mtproto.outcomes import Kind, Outcome, TelegramError
from accounts.mtproto.requests import MediaRef
from messaging.models import Media, Upload
from messaging.turns import blame

log = logging.getLogger(__name__)


class Uploading(Exception):
    """The file is on its way."""


class Uploads:
    def __init__(self, held: Lease) -> None:
        self._held = held
        self._refs: dict[int, MediaRef] = {}
        self._running: dict[int, Future[MediaRef]] = {}
        self._failures: dict[int, Outcome] = {}
        self._executor = ThreadPoolExecutor(1, "upload")

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def refs(self, media_ids: Sequence[int], campaign_id: int | None) -> tuple[MediaRef, ...]:
        """Raises `Uploading`, or `TelegramError` where an upload failed."""
        found = [self._refs.get(pk) or self._load(pk, campaign_id) for pk in media_ids]
        if None in found:
            raise Uploading
        return tuple(ref for ref in found if ref)

    def _load(self, media_id: int, campaign_id: int | None) -> MediaRef | None:
        if media_id in self._failures:
            raise TelegramError(self._failures[media_id])
        if media_id in self._running:
            return None
        media = Media.objects.filter(pk=media_id).first()
        if media is None:
            raise TelegramError(Outcome(Kind.REFUSED, "media_missing"))
        if upload := media.uploads.filter(account=self._held.account).first():
            held_as = (upload.telegram_id, upload.access_hash, bytes(upload.file_reference))
            self._refs[media_id] = MediaRef(media.info.kind, *held_as)
            return self._refs[media_id]
        self._running[media_id] = self._executor.submit(self._upload, media, campaign_id)
        self._running[media_id].add_done_callback(lambda _: self._held.telegram.wake())
        return None

    def _upload(self, media: Media, campaign_id: int | None) -> MediaRef:
        from accounts.mtproto import files

        with blame.on(campaign_id), media.file.open("rb") as stream:
            return files.upload(self._held.telegram, stream, media.info)

    def gather(self) -> list[Outcome]:
        """Store the uploads that have ended. Returns what went wrong with any."""
        troubles = []
        for media_id in [pk for pk, upload in self._running.items() if upload.done()]:
            try:
                self._keep(media_id, self._running.pop(media_id).result())
            except TelegramError as error:
                # A wait is the account's. Kept, it would begin again when the file is next wanted.
                if error.outcome.kind is not Kind.ACCOUNT_WAIT:
                    self._failures[media_id] = error.outcome
                troubles.append(error.outcome)
            except Exception:  # Each storage backend has errors of its own.
                log.exception("Media %s could not be read or stored.", media_id)
                self._failures[media_id] = Outcome(Kind.IN_DOUBT, "upload_failed")
        return troubles

    def forgive(self) -> None:
        """Let uploads be tried again, once their failure has been charged to a claim."""
        self._failures = {
            pk: outcome for pk, outcome in self._failures.items() if outcome.kind is Kind.REFUSED
        }

    def _keep(self, media_id: int, ref: MediaRef) -> None:
        Upload.objects.update_or_create(
            workspace_id=self._held.account.workspace_id,
            media_id=media_id,
            account=self._held.account,
            defaults={
                "telegram_id": ref.id,
                "access_hash": ref.access_hash,
                "file_reference": ref.file_reference,
            },
        )
        self._refs[media_id] = ref

    def expire(self, stale: Sequence[MediaRef]) -> None:
        """Forget these. Many requests in flight report the same one; only the first counts."""
        for media_id in [pk for pk, ref in self._refs.items() if ref in stale]:
            del self._refs[media_id]
            Upload.objects.filter(media_id=media_id, account=self._held.account).delete()

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
