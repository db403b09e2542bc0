def plant(root, files):
    """None removes a file."""
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def on_branch(name):
    return {".git/HEAD": f"ref: refs/heads/{name}\n"}
