"""Consent and imports."""
