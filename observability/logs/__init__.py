"""Logs and error reports. Both are made from one entry, which holds nothing private."""
