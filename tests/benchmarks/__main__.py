"""Runs every benchmark, or the named ones, and ends with each ratio that has a target.

    python -m tests.benchmarks [NAME ...]

PEERS_PYTHON is an interpreter that has peers.txt installed. With DATABASE_URL, the benchmarks make databases of their
own on that PostgreSQL server; without it they use SQLite, and `steps` cannot run.
"""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
NAMES = sorted(path.stem for path in HERE.glob("[a-z]*.py") if "\ndef main(" in path.read_text())


def run(name):
    """Shows the benchmark's output as it comes, and returns whether it finished and its lines for the summary."""
    print(f"\n== {name}", flush=True)
    start, ratios = time.monotonic(), []
    with subprocess.Popen([sys.executable, "-um", f"{__package__}.{name}"], stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout:
            print(line, end="", flush=True)
            ratios += [f"  {line.strip()}"] * ("(target " in line)
    ending = "FAILED after " if child.returncode else ""
    return not child.returncode, [f"{name}, {ending}{time.monotonic() - start:.0f} s", *ratios]


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
    finished, summaries = zip(*map(run, sys.argv[1:] or NAMES), strict=True)
    print("\n== Summary", *(line for lines in summaries for line in lines), sep="\n")
    sys.exit(not all(finished))
