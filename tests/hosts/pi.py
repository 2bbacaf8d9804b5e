"""pi in the rig."""

from hosts.rig import KEY, Host
from support.model_server import Step


class Pi(Host):
    name = "pi"

    def configure(self):
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": "model", "contextWindow": 100_000}],
        }
        self.save(".pi/agent/models.json", {"providers": {"scripted": provider}})
        self.save(
            ".pi/agent/settings.json",
            {
                "defaultProvider": "scripted",
                "defaultModel": "model",
                "enableInstallTelemetry": False,
                "compaction": {"keepRecentTokens": 1},
                "retry": {"baseDelayMs": 10},
            },
        )
        self.save(".pi/agent/trust.json", {str(self.project): True})
        return {"PI_OFFLINE": "1"}

    def command(self, prompt, resume=False):
        return ["pi", *(["--continue"] if resume else []), "-p", prompt]

    def write(self, path, text):
        return Step(tool="write", input={"path": path, "content": text})

    def read(self, path):
        return Step(tool="read", input={"path": path})

    def shell(self, command):
        return Step(tool="bash", input={"command": command})
