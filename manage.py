#!/usr/bin/env python
"""Django's command line, with the managed database running for as long as the command does."""

import os
import sys

from django.core.management import execute_from_command_line

from openmemo_site.errors import LaunchError
from openmemo_site.launcher.database import running_database

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "openmemo_site.settings")
    try:
        with running_database():
            execute_from_command_line()
    except LaunchError as error:
        sys.exit(f"Error: {error.message}")
