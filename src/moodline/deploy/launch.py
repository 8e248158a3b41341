"""Runs a module as `python -m` does, but starts it sooner: `python -m moodline.deploy.launch MODULE...`."""

import runpy
import sys

from moodline.config.garbage import collect_rarely

if __name__ == "__main__":
    collect_rarely()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
