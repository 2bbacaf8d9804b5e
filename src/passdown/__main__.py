"""The entry point: the hook's fast path, else the command line."""

import gc
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # more than a short command makes


def main() -> None:
    # In an ASCII locale, no file that an agent calls é could be opened.
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    arguments = sys.argv[1:]
    options, values = arguments[2::2], arguments[3::2]
    plain = len(arguments) in (2, 4, 6) and options == ["--event", "--level"][: len(options)]
    if plain and arguments[0] == "hook":
        gc.disable()  # imports make many objects and no garbage, and the process is soon over
        from passdown.hooks import fast_path
        from passdown.hosts.table import HOSTS, LEVELS

        if arguments[1] in HOSTS and set(values[1:]) <= set(LEVELS):
            # The reply is flushed, and tearing the interpreter down would only add to the wait.
            os._exit(fast_path.main(arguments[1], *values))
        gc.enable()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if arguments == ["status", "--line"]:  # a host asks for it at every change of its screen
        from passdown.cli.status_line import print_line

        print_line(".")
        return
    from passdown.cli.app import run

    try:
        run()
    finally:
        gc.freeze()  # or Python searches every module for garbage as it exits


if __name__ == "__main__":
    main()
