"""Qwen Code in the rig."""

from hosts.rig import KEY, Host
from support.model_server import Step


class Qwen(Host):
    name = "qwen"

    def configure(self):
        self.save(
            ".qwen/settings.json",
            {
                "security": {"auth": {"selectedType": "openai"}},
                "privacy": {"usageStatisticsEnabled": False},
                "telemetry": {"enabled": False},
                "general": {"enableAutoUpdate": False},
                # These would call the model, with tools, beside the script.
                "ui": {"enableFollowupSuggestions": False},
                "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            },
        )
        return {
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_MODEL": "scripted",
        }

    def command(self, prompt, resume=False):
        return [
            "qwen",
            "--approval-mode",
            "yolo",
            *(["--continue"] if resume else []),
            "-p",
            prompt,
        ]

    def write(self, path, text):
        return Step(tool="write_file", input={"file_path": self._absolute(path), "content": text})

    def read(self, path):
        return Step(tool="read_file", input={"file_path": self._absolute(path)})

    def shell(self, command):
        return Step(tool="run_shell_command", input={"command": command})
