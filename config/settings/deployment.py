"""Where the site is served from, and where it keeps files."""

from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_dir

from config.settings import env

HOME = Path(
    env.text("PREGON_HOME", "", "Where `pregon up` keeps its state. Default: your data folder.")
    or user_data_dir("pregon")
)
LOCAL = env.flag("PREGON_LOCAL", False, "Plain HTTP on loopback. `pregon up` sets it.")
SECRET_KEY = env.secret("PREGON_SECRET_KEY", "Signs logins and links: 50 random characters.")
BASE_URL = env.text(
    "PREGON_BASE_URL", "http://127.0.0.1:8000", "The address that people reach the site at."
).rstrip("/")

DEBUG = False
ALLOWED_HOSTS = [urlsplit(BASE_URL).hostname or "", "127.0.0.1", "localhost"]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = env.text("PREGON_MEDIA_ROOT", "", "Uploaded files. Default: `media` in the home.") or (
    str(HOME / "media")
)
