"""The one door to Telegram.

`values`, `requests`, `outcomes` and `updates` are plain dataclasses and cheap to import. The
modules that connect load kurigram, so only processes that hold an account import them.
"""
