"""An interactive program in tmux, on a socket of its own, used as a person would use it."""

import subprocess
import time
import uuid

from hosts.rig import require_isolation, wait_until


class Terminal:
    def __init__(self, host, *command):
        require_isolation()
        self._host = host
        size = ["-x", "120", "-y", "100"]
        self.socket = f"tmux-{uuid.uuid4().hex[:8]}"  # an earlier server may still be exiting
        self._tmux("new-session", "-d", *size, "-c", str(host.project), *command)

    def _tmux(self, *args, check=True):
        # A relative path, since a socket's path may not be long.
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *args]
        host = self._host
        done = subprocess.run(
            command, cwd=host.home, env=host.env, check=check, capture_output=True, text=True
        )
        return done.stdout

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-S", "-")

    def expect(self, text):
        """Wait for the text, wherever its lines wrap."""
        wait_until(lambda: text in " ".join(self.screen.split()), lambda: self.screen)

    def press(self, key):
        time.sleep(1)  # a key that comes at once is taken for pasted text, or for a slip
        self._tmux("send-keys", key)

    def reply(self, text):
        self._tmux("send-keys", "-l", text)
        self.press("Enter")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._host.save("screen.txt", self.screen)  # to debug
        self._tmux("kill-server", check=False)
