"""How agents on this machine and on others come to the server."""
