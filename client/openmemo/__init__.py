"""The `openmemo` command. It imports nothing of the server, which adds its commands as plugins."""

__version__ = "0.1.0"
