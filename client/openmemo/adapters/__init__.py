"""Adapters for agent libraries. Each takes a `Memory`, or the arguments for one."""
