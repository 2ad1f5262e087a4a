"""What a key may do: `AREA:read`, `AREA:write` (which reads too), `*:read`, or `*` for all."""

from collections.abc import Collection

from accounts.workspaces.rest import discovery

EVERYTHING = "*"
READ_EVERYTHING = "*:read"


def known() -> list[str]:
    areas = sorted({viewset.area for _prefix, viewset in discovery.routes()})
    named = [f"{area}:{verb}" for area in areas for verb in ("read", "write")]
    return [EVERYTHING, READ_EVERYTHING, *named]


def allow(held: Collection[str], needed: str) -> bool:
    area, _, verb = needed.partition(":")
    enough = {EVERYTHING, needed}
    if verb == "read":
        enough |= {READ_EVERYTHING, f"{area}:write"}
    return not enough.isdisjoint(held)
