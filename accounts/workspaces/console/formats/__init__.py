"""Dates in a list's plain columns read as `display.when` shows them."""
