"""Sends a workspace's events to its own servers, as Standard Webhooks."""
