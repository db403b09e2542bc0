"""Facts about code, from a parser alone. Apart from `memory` and `syncing`, nothing here needs a server."""
