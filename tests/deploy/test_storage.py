"""Uploaded files in a bucket, on an S3-compatible server on loopback."""

import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from moto.server import ThreadedMotoServer

from config.settings import env
from tests.support.media import picture
from tests.support.sending import mail


@pytest.fixture
def settings_from(monkeypatch):
    monkeypatch.setattr(env, "VARIABLES", [])

    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(env.__file__.replace("env.py", "deployment.py"))

    return read


@pytest.fixture
def bucket(settings, settings_from, tmp_path):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings.MEDIA_ROOT = tmp_path / "disk"
    settings.STORAGES = settings_from(
        PREGON_S3_BUCKET="media",
        PREGON_S3_ENDPOINT=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        PREGON_S3_ACCESS_KEY="key",
        PREGON_S3_SECRET_KEY="secret",
        AWS_EC2_METADATA_DISABLED="true",
    )["STORAGES"]
    default_storage.bucket.create()
    yield default_storage.bucket
    server.stop()


def test_an_upload_goes_through_the_bucket_to_telegram(
    bucket, api, bot, subscribe, workers, settings
):
    upload = SimpleUploadedFile("offer.jpg", picture())
    media = api.post("media/", {"file": upload}, format="multipart").json()
    assert [each.size for each in bucket.objects.all()] == [len(picture())]

    mailing = mail(
        bot, subscribe(bot), {"text": "Look", "media": [{"id": media["id"], "kind": "photo"}]}
    )
    workers.drain(until=lambda: not mailing.deliveries.filter(finished_at=None).exists())
    assert mailing.deliveries.get().status == "sent"
    assert not settings.MEDIA_ROOT.exists()

    workers.drain()
    assert api.delete(f"media/{media['id']}/").status_code == 204
    assert list(bucket.objects.all()) == []


def test_an_import_is_read_from_the_bucket(bucket, api, bot, workers):
    upload = SimpleUploadedFile("people.csv", b"telegram_id,first_name\n700001,Ana\n700002,Bo\n")
    fields = {"file": upload, "account": bot.pk, "consent_source": "Our old tool"}
    path = f"imports/{api.post('imports/', fields, format='multipart').json()['id']}/"
    assert list(bucket.objects.all())
    workers.drain(until=lambda: api.get(path).json()["status"] != "running")
    assert api.get(path).json()["counts"]["created"] == 2


@pytest.mark.parametrize("url", ["pregon.example.org", "https://a.org/pregon", "https://a.org:x"])
def test_a_base_url_that_cannot_work_is_refused_by_name(settings_from, url):
    with pytest.raises(ImproperlyConfigured, match="PREGON_BASE_URL must be like"):
        settings_from(PREGON_BASE_URL=url)
