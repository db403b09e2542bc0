"""Whether a tool call does what a rule's guard forbids. The server shares this, so both give the same answer."""
