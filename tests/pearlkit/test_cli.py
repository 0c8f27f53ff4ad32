import os
import subprocess
import sys


def test_a_terminal_without_unicode_gets_escapes_and_no_traceback():
    command = [sys.executable, "-m", "pearlkit", "sample", "--help"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb".npz, \u2026" in printed
