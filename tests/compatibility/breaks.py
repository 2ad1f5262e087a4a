"""What in a new OpenAPI schema would break a client that was written against an old one."""

_LOWER_BOUNDS = ("minimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")


class Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def breaks(self):
        for path, methods in self.old["paths"].items():
            for method, before in methods.items():
                place = f"{method.upper()} {path}"
                if after := self.new["paths"].get(path, {}).get(method):
                    yield from self._parameters(place, before, after)
                    yield from self._bodies(place, before, after)
                else:
                    yield f"{place} is gone"

    def _parameters(self, place, before, after):
        old, new = ({p["name"]: p for p in each.get("parameters", [])} for each in (before, after))
        yield from (f"{place}: parameter {name} is gone" for name in old.keys() - new.keys())
        for name, parameter in new.items():
            if parameter.get("required") and not old.get(name, {}).get("required"):
                yield f"{place}: parameter {name} is now required"
            if name in old:
                yield from self._shape(f"{place} {name}", old[name], parameter, "schema", True)

    def _bodies(self, place, before, after):
        pairs = [("request", before.get("requestBody", {}), after.get("requestBody", {}))]
        for status, answer in before["responses"].items():
            if status.startswith("2") and status not in after["responses"]:
                yield f"{place}: status {status} is gone"
            elif status in after["responses"]:
                pairs.append((status, answer, after["responses"][status]))
        for name, old, new in pairs:
            for media, content in old.get("content", {}).items():
                where, now = f"{place} {name}", new.get("content", {})
                if media in now:
                    yield from self._shape(where, content, now[media], "schema", name == "request")
                else:
                    yield f"{where}: {media} is gone"

    def _shape(self, place, old_owner, new_owner, key, sent, depth=0):
        """`sent`: the client sends it, so the new one may accept more. Else it may give more."""
        old = _resolved(self.old, old_owner.get(key))
        new = _resolved(self.new, new_owner.get(key))
        if not old or depth > 12:
            return
        yield from (f"{place} {change}" for change in _changes(old, new, sent))
        for inner in ("items", "additionalProperties"):
            yield from self._shape(f"{place}[]", old, new, inner, sent, depth + 1)
        before, after = old.get("properties", {}), new.get("properties", {})
        for name in before:
            if name in after:
                yield from self._shape(f"{place}.{name}", before, after, name, sent, depth + 1)
            else:
                yield f"{place}.{name} is gone"


def _resolved(document, schema):
    if not isinstance(schema, dict):
        return {}
    if "$ref" in schema:
        return _resolved(document, document["components"]["schemas"][schema["$ref"].split("/")[-1]])
    parts = [_resolved(document, part) for part in schema.get("allOf", schema.get("oneOf", []))]
    return (parts[0] if parts else {}) | schema


def _changes(old, new, sent):
    if old.get("type") != new.get("type"):
        yield "has another type"
    narrow, wide = (old, new) if sent else (new, old)
    if narrow.get("nullable") and not wide.get("nullable"):
        yield "has changed in taking null"
    for name in set(wide.get("required", [])) - set(narrow.get("required", [])):
        yield f"has changed in requiring {name}"
    if not sent:
        return
    if "enum" in new and not set(old.get("enum", [None])) <= set(new["enum"]):
        yield "takes fewer values"
    for bound in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
        sign = 1 if bound in _LOWER_BOUNDS else -1
        if bound in new and (bound not in old or sign * new[bound] > sign * old[bound]):
            yield f"has a tighter {bound}"
