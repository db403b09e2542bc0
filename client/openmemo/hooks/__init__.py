"""Each host's events and answers, translated for `briefing`."""
