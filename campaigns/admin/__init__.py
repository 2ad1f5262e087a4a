from campaigns.admin import calendar, campaigns, templates

__all__ = ["calendar", "campaigns", "templates"]
