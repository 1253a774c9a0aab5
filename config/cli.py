import gc
import io
import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    # At the default of 700, imports collect often, and a burst of requests is mostly collection.
    # The older generations then need a shorter count, or hours of garbage would pile up in them.
    gc.set_threshold(50_000, 1, 1)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may not know Hangul.
    execute_from_command_line()
