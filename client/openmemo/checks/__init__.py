"""The checks of instruction files that need no server: what they name must be there, and they must fit."""
