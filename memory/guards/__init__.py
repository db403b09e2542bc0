"""What comes of guards: violations, one-time exceptions, and the report."""
