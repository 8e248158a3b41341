"""The real `moodline serve`, on a free port of loopback."""

import os
import re
import subprocess
from contextlib import contextmanager

import httpx

from tests.running import COMMAND

MAX_BYTES = 300_000


@contextmanager
def served(home, *options):
    """Yields the process, whose `stderr` is its log, and a client."""
    command = [*COMMAND, "serve", "--port", "0", *map(str, options)]
    environment = os.environ | {"MOODLINE_HOME": str(home)}
    with subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", greeting)
            assert address, greeting
            with httpx.Client(base_url=address[0], trust_env=False, timeout=60) as client:
                yield server, client
        finally:
            server.kill()
