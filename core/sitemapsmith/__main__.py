"""The `sitemapsmith` program, which is also `python -m sitemapsmith`."""

import gc
import os
import sys


def run() -> None:
    """Run the command line. The imports are inside, since Ctrl-C can come while they load."""
    _tune_memory()
    try:
        from sitemapsmith.storage import signals

        with signals.handled(then_ignored=True):
            from sitemapsmith.cli import main

            main(prog_name="sitemapsmith")
    except KeyboardInterrupt:
        sys.exit("Aborted!")
    finally:
        gc.freeze()  # or Python would search all its objects for garbage before it exits


def _tune_memory() -> None:
    """Settings for the whole process, which a library must leave to the program that uses it."""
    gc.set_threshold(50_000)  # collecting after every 700 new objects slows imports and batches
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own holds 30 MiB more


if __name__ == "__main__":
    run()
