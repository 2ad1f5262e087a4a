"""Settings, commands and the entry point of every Django process."""

import gc

# At the default of 700, collecting takes half of a process's start, and much of each batch.
gc.set_threshold(max(50_000, gc.get_threshold()[0]))
