"""Running the command as a user would, and what that costs."""

import os
import subprocess
import sys
import time


def command(*words: object) -> dict[str, int]:
    """The seconds and the peak memory of a run."""
    start, line = time.perf_counter(), [sys.executable, "-m", "pearlkit", *map(str, words)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{line} failed.")
    return {"seconds": round(time.perf_counter() - start), "megabytes": usage.ru_maxrss // 1024}
