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

REST_FRAMEWORK: dict[str, object] = {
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
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay inline, so two apps' `status` fields never compete for one name.
    "POSTPROCESSING_HOOKS": ["accounts.workspaces.rest.schema.tidy"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

ALLOW_PRIVATE_ADDRESSES = env.flag(
    "PREGON_ALLOW_PRIVATE_ADDRESSES",
    False,
    "Let webhooks and feeds reach private and loopback addresses. Every workspace then can.",
)
WEBHOOK_SECONDS = env.number("PREGON_WEBHOOK_SECONDS", 15, "How long a webhook has to answer.")
WEBHOOK_RETRY_SECONDS = env.numbers(
    "PREGON_WEBHOOK_RETRY_SECONDS",
    "5,30,120,600,1800,3600,7200,18000,36000,36000",
    "The pauses before each retry of a webhook call.",
)
WEBHOOK_LOG_DAYS = env.integer(
    "PREGON_WEBHOOK_LOG_DAYS", 30, "How long webhook calls and the events of deliveries are kept."
)
