"""Read one document from standard input, and print this process's status. `ru_maxrss` would count its parent too."""

import sys
from pathlib import Path

from memory.documents.loaders import _read_in_process

if __name__ == "__main__":
    _read_in_process(sys.argv[1], sys.stdin.buffer.read())
    print(Path("/proc/self/status").read_text())
