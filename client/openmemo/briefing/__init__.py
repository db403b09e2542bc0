"""What an agent is told at each step of a session. Every host's hook is a thin layer over this."""

TRIAL = "trial-"  # Begins the name of a session of `connect --check`, which is no host's.
