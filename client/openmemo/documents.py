"""Which files are documents."""

FORMAT_OF = {".md": "markdown", ".markdown": "markdown", ".mdx": "markdown", ".txt": "text", ".text": "text"}
FORMAT_OF |= {".rst": "text", ".csv": "csv", ".tsv": "csv", ".pdf": "pdf", ".docx": "docx"}
LARGEST = 50 * 1024 * 1024
