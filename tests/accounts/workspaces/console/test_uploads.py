from django.core.files.uploadedfile import SimpleUploadedFile


def test_an_upload_past_every_limit_is_refused_before_it_is_read(console, settings):
    settings.IMPORT_MEGABYTES = settings.MEDIA_MAX_MB = 1

    def upload(size):
        return console.post("/admin/profile/", {"file": SimpleUploadedFile("a.csv", b"a" * size)})

    assert upload(2**20).status_code == 302
    refused = upload(2 * 2**20)
    assert refused.status_code == 413
    assert "larger than 1 MB" in refused.text
    assert not hasattr(refused.wsgi_request, "_files")
