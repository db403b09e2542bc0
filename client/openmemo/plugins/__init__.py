"""Plugins that `openmemo connect` copies into a host. They import nothing of this package."""
