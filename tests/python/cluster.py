"""A real cluster for a suite."""

import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_S = 30


def loka_command(*words):
    # What the cluster starts must find the package with no help.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run([Path(os.environ["LOKA_BIN"], "loka"), *words], env=environment,
                          capture_output=True, text=True, timeout=2 * PATIENCE_S)
    assert done.returncode == 0, done.stderr
    return done.stdout


def start(files):
    """Starts a world with those files until the module's tests end, and returns its folder."""
    folder = tempfile.TemporaryDirectory(prefix="loka-")
    unittest.addModuleCleanup(folder.cleanup)
    os.environ["LOKA_DATA"] = f"{folder.name}/data"
    os.environ.pop("LOKA_CLUSTER", None)
    world = Path(folder.name, "world")
    world.mkdir()
    for name, text in files.items():
        (world / name).write_text(text)
    loka_command("up", world, "--port", "0", "--detach")
    unittest.addModuleCleanup(loka_command, "down")
    return world


def wait_until(condition):
    until = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < until, "the condition never held"
        time.sleep(0.02)
