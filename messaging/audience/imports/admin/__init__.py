from messaging.audience.imports.admin import exports, imports

__all__ = ["exports", "imports"]
