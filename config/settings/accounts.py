"""Logins, limits and warming."""
