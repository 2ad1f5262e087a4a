"""The ramp, health and self-pausing."""
