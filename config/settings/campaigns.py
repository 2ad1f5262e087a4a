"""Schedules, links and feeds."""
