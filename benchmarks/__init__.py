"""Full-size runs on the real stack: `make bench` and `make chaos`."""
