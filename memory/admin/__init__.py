from memory.admin import cells, records, vocabulary

__all__ = ["cells", "records", "vocabulary"]
