"""Which rules apply, and how they read. The server runs this same code, so a client without it agrees with it."""
