"""Usage: killed.py STEPS COMMAND... Runs a command, and dies as if by SIGKILL after STEPS steps.

A step is a rename, or the deletion of a file that isn't staged.
"""

import os
import sys

from sitemapsmith.cli import main

steps = iter(range(int(sys.argv[1])))


def die_before_a_step(event, arguments):
    is_step = event == "os.rename" or (event == "os.remove" and ".staging" not in str(arguments[0]))
    if is_step and next(steps, None) is None:
        os._exit(9)


sys.addaudithook(die_before_a_step)
main(sys.argv[2:])
