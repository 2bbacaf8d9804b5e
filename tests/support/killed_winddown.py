"""Run `passdown ARGS...` and send it SIGKILL just before its Nth change to the project.

Usage: killed_winddown.py N FOLDER ARGS...
"""

import os
import signal
import sys

from passdown.__main__ import main


def kill_before(step, folder):
    def on_event(event, args):
        nonlocal step
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove")) and str(args[0]).startswith(folder):
            step -= 1
            if step == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(on_event)


if __name__ == "__main__":
    kill_before(int(sys.argv.pop(1)), os.path.realpath(sys.argv.pop(1)))
    main()
