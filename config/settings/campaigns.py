"""Campaigns and their schedules."""
