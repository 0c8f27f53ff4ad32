import os
import subprocess
import sys


def test_a_terminal_without_unicode_gets_escapes_and_no_traceback():
    command = [sys.executable, "-m", "pearlkit", "transform", "--help"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb".parquet, \u2026" in printed


def test_compiled_programs_are_kept_where_only_the_user_can_read(tmp_path):
    code = """from pearlkit.cache import keep_compiled_programs
keep_compiled_programs()
import jax
jax.jit(abs)(1.0)"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("JAX_COMP")}
    env |= {"XDG_CACHE_HOME": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
    assert list(tmp_path.glob("pearlkit/jit_abs*"))
    assert (tmp_path / "pearlkit").stat().st_mode & 0o077 == 0
