from messaging.audience.chats.admin import chats, finding, lists

__all__ = ["chats", "finding", "lists"]
