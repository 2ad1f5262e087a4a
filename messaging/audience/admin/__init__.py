from messaging.audience.admin import contacts, definitions, links, replies, segments

__all__ = ["contacts", "definitions", "links", "replies", "segments"]
