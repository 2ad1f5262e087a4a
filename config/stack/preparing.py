"""`pregon migrate` and then `pregon bootstrap`, for the price of one start of Django."""

import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

if __name__ == "__main__":
    try:
        django.setup()
        call_command("migrate", interactive=False, verbosity=0)
        call_command("bootstrap")
    except ImproperlyConfigured as error:
        sys.exit(str(error))
