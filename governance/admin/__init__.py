from governance.admin import actors, records

__all__ = ["actors", "records"]
