import gc
import io
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError


def main() -> None:
    # At the default of 700, imports collect often, and a burst of requests is mostly collection.
    # The older generations then need a shorter count, or hours of garbage would pile up in them.
    gc.set_threshold(50_000, 1, 1)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may not know Hangul.
    try:
        execute_from_command_line()
    except (ImproperlyConfigured, DatabaseError) as error:
        # A wrong setting or a missing privilege is for an operator to mend, and the text says how.
        if "--traceback" in sys.argv:
            raise
        sys.exit(f"{type(error).__name__}: {error}")
