from warming.admin import accounts, panels

__all__ = ["accounts", "panels"]
