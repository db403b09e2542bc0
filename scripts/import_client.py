"""Import every module of the client but the adapters, which need their libraries."""

import importlib
import pkgutil

import openmemo

for module in pkgutil.walk_packages(openmemo.__path__, "openmemo."):
    if not module.name.startswith("openmemo.adapters."):
        importlib.import_module(module.name)
