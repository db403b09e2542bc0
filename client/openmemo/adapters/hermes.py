from openmemo.plugins.hermes import OpenMemoProvider, register

__all__ = ["OpenMemoProvider", "register"]
