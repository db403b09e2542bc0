"""What text costs in a model's prompt, at four bytes a token."""


def count_tokens(text: str) -> int:
    return _tokens_in(len(text.encode()))


def _tokens_in(size: int) -> int:
    return -(-size // 4)
