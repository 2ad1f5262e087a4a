"""The customer API and webhooks."""

from config.settings import env

API_APPS = [
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "accounts.workspaces.rest",
    "accounts.workspaces.webhooks",
]

API_RATE_PER_MINUTE = env.integer(
    "PREGON_API_RATE_PER_MINUTE", 6000, "Requests a minute for an API key with no rate of its own."
)

REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "accounts.workspaces.rest.schema.RouteSchema",
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_METADATA_CLASS": None,
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Pregon API",
    "DESCRIPTION": "Send Telegram messages to the people and chats that asked for them.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "DEFAULT_GENERATOR_CLASS": "accounts.workspaces.rest.schema.Generator",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay inline, so two apps' `status` fields never compete for one name.
    "POSTPROCESSING_HOOKS": ["accounts.workspaces.rest.schema.tidy"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
