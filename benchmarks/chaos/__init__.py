"""`make chaos`: the real stack under seeded faults, judged by the sandbox's own record."""
