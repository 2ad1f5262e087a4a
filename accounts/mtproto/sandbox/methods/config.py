"""What the service says of itself."""

import time

from accounts.mtproto.sandbox.methods.registry import open_method
from accounts.mtproto.sandbox.tl import TL, functions, types
from accounts.mtproto.sandbox.world import content
from accounts.mtproto.sandbox.world.records import Account
from accounts.mtproto.sandbox.world.state import Link, World

DATA_CENTRES = range(1, 6)
CHANGE_SECONDS = 48 * 3600  # for editing and deleting, where there is a limit
APP_CONFIG = {
    "caption_length_limit_default": content.CAPTION_LIMIT,
    "caption_length_limit_premium": content.TEXT_LIMIT,
    "story_caption_length_limit_default": 200,
    "story_caption_length_limit_premium": 2048,
    "story_expiring_limit_default": 3,
    "story_expiring_limit_premium": 100,
    "upload_max_fileparts_default": 4000,
    "upload_max_fileparts_premium": 8000,
    "poll_answers_max": 12,
}
_UNUSED_NUMBERS = (
    "forwarded_count_max",
    "online_update_period_ms",
    "offline_blur_timeout_ms",
    "offline_idle_timeout_ms",
    "online_cloud_timeout_ms",
    "notify_cloud_delay_ms",
    "notify_default_delay_ms",
    "push_chat_period_ms",
    "push_chat_limit",
    "rating_e_decay",
    "stickers_recent_limit",
    "channels_read_media_period",
    "call_receive_timeout_ms",
    "call_ring_timeout_ms",
    "call_connect_timeout_ms",
    "call_packet_timeout_ms",
)


def limit_for(account: Account, name: str) -> int:
    return APP_CONFIG[f"{name}_{'premium' if account.premium else 'default'}"]


@open_method(functions.help.GetConfig)
def get_config(world: World, link: Link, request: TL) -> TL:
    now = int(time.time())
    options = [
        types.DcOption(id=dc, ip_address="127.0.0.1", port=world.port) for dc in DATA_CENTRES
    ]
    return types.Config(
        date=now,
        expires=now + 3600,
        test_mode=False,
        this_dc=link.key.dc,
        webfile_dc_id=link.key.dc,
        dc_options=options,
        dc_txt_domain_name="",
        me_url_prefix="https://t.me/",
        chat_size_max=200,
        megagroup_size_max=200_000,
        edit_time_limit=CHANGE_SECONDS,
        revoke_time_limit=2**31 - 1,
        revoke_pm_time_limit=2**31 - 1,
        caption_length_max=content.CAPTION_LIMIT,
        message_length_max=content.TEXT_LIMIT,
        **dict.fromkeys(_UNUSED_NUMBERS, 0),
    )


@open_method(functions.help.GetAppConfig)
def get_app_config(world: World, link: Link, request: TL) -> TL:
    values, account = dict(APP_CONFIG), world.accounts.get(link.key.account)
    if account and account.frozen:
        now = int(time.time())
        values |= {"freeze_since_date": now, "freeze_until_date": now + 30 * 86400}
    entries = [
        types.JsonObjectValue(key=name, value=types.JsonNumber(value=float(value)))
        for name, value in values.items()
    ]
    return types.help.AppConfig(hash=0, config=types.JsonObject(value=entries))
