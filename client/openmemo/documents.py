"""Which files are documents, and what they are called."""

from pathlib import Path

from openmemo.project import FILE, find_project

FORMAT_OF = {".md": "markdown", ".markdown": "markdown", ".mdx": "markdown", ".txt": "text", ".text": "text"}
FORMAT_OF |= {".rst": "text", ".csv": "csv", ".tsv": "csv", ".pdf": "pdf", ".docx": "docx"}
LARGEST = 50 * 1024 * 1024


def root_of(path: Path) -> Path:
    """What names start from: the repository; or else the working folder, or else the folder that holds `path`."""
    root = find_project(path if path.is_dir() else path.parent).root
    if (root / ".git").exists() or (root / FILE).exists():
        return root
    return Path.cwd().resolve() if path.is_relative_to(Path.cwd().resolve()) else path.parent


def located(path: Path) -> Path:
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name
