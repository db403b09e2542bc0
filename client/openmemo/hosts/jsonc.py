"""An import path of release 0.1.0."""

from openmemo.jsonc import *  # noqa: F403
