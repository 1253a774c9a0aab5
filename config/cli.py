import os

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    # Our matrices are small: BLAS worker threads would only spin and take CPU from streams.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    execute_from_command_line()
