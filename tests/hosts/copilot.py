"""GitHub Copilot CLI, with its own model provider turned off."""

from hosts import programs
from hosts.rig import KEY, Host
from support.model_server import Step


class Copilot(Host):
    name = "copilot"

    def configure(self):
        self.save(".copilot/config.json", {"trustedFolders": [str(self.project)]})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "scripted",
            # It would otherwise unpack itself into each scratch home.
            "COPILOT_PKG_CACHE_HOME": str(programs.prefix(self.name) / "unpacked"),
        }

    def use_gpt(self):
        """It then edits with patches."""
        self.env |= {"COPILOT_MODEL": "gpt-5.4", "COPILOT_PROVIDER_WIRE_API": "responses"}

    def command(self, prompt, resume=False):
        allow = ["--allow-all-tools", "--allow-all-paths"]
        return ["copilot", "-p", prompt, *allow, *(["--continue"] if resume else [])]

    def write(self, path, text):
        file = self.project / path
        if not file.exists():
            return Step(tool="create", input={"path": str(file), "file_text": text})
        old = file.read_text().partition("<!-- passdown seal")[0]  # which may change meanwhile
        whole = {"path": str(file), "old_str": old, "new_str": text}
        return Step(tool="edit", input=whole)  # `create` refuses a file that exists

    def read(self, path):
        return Step(tool="view", input={"path": self._absolute(path)})

    def shell(self, command):
        return Step(tool="bash", input={"command": command, "description": "A command"})
