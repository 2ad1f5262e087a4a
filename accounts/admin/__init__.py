from accounts.admin.overview import AccountAdmin

__all__ = ["AccountAdmin"]
