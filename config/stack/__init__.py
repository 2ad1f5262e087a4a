"""The local stack: everything Pregon needs, run on one machine by `pregon up`."""
