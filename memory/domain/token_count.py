"""What text costs in a model's prompt, at four bytes a token."""


def count_tokens(text: str) -> int:
    return -(-len(text.encode()) // 4)
