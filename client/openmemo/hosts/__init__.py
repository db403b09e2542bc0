"""What `openmemo connect` changes for each host, and how that is undone and checked."""

from openmemo.hosts.catalog import CATALOG

HOSTS = {name: host.plan for name, host in CATALOG.items()}
