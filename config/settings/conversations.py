"""The inbox and sequences."""
