"""A stand-in for Telegram on loopback, which speaks MTProto to the unmodified client.

`wire` carries requests to `methods`, `control` plays people and faults over HTTP, and both act on
the `world`. All of it runs on one event loop, so nothing in the world needs a lock.
"""
