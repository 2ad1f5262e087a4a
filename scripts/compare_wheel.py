"""Fail if the wheel lacks a file that git tracks in the product's packages."""

import subprocess
import sys
import zipfile

PACKAGES = ["accounts", "campaigns", "config", "messaging", "observability", "templates", "warming"]

if __name__ == "__main__":
    tracked = subprocess.check_output(["git", "ls-files", *PACKAGES], text=True).splitlines()
    with zipfile.ZipFile(sys.argv[1]) as wheel:
        missing = sorted(set(tracked) - set(wheel.namelist()))
    if missing:
        sys.exit("\n    ".join(["The wheel lacks:", *missing]))
