#!/usr/bin/env python
"""The `pregon` command, from a checkout."""

from config.command import main

if __name__ == "__main__":
    main()
