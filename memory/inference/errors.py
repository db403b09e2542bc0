class ModelUnavailable(Exception):
    """A model cannot run. The message says why, and callers carry on without it."""
