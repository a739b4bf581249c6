"""pip's `evener`, which becomes the real one. It is outside the package, so as not to load NumPy and its threads."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "evener/_prefix/bin/evener"
    # Python ignores these signals and may set LC_CTYPE. The programs that `evener exec` starts must inherit neither.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    settings = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    os.execve(program, [str(program), *sys.argv[1:]], {name: value for name, _, value in settings if name})
