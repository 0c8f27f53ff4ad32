"""Running a whole command for a benchmark."""

import os
import subprocess
import sys
import threading
import time


def timed(*words: object, limit: float = 1e6) -> dict[str, float]:
    """Its seconds and its peak memory. One that reaches `limit` seconds is stopped."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL)
    timer = threading.Timer(limit, process.terminate)
    timer.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    finally:
        timer.cancel()
    seconds = time.perf_counter() - start
    if status and seconds < limit:
        sys.exit(f"This failed: {' '.join(map(str, words))}")
    unit = 1 if sys.platform == "darwin" else 1024
    return {"seconds": seconds, "gigabytes": usage.ru_maxrss * unit / 1e9}


def command(*words: object) -> dict[str, float]:
    """The rounded costs of a `pearlkit` command."""
    costs = timed(sys.executable, "-m", "pearlkit", *words)
    return {name: round(value, 2) for name, value in costs.items()}
