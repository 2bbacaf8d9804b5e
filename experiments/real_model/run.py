"""Set up a small local model, serve it on loopback, and run the transfer test on it.

Everything that it downloads or writes is under .cache/model. See docs/real-model.md.

One thread is the default because a thread that waits for a busy core holds up the other. In one
short probe, two threads read 43 and wrote 11 tokens a second, and one thread 29 and 8. Under
heavier load, two threads did not finish a first request in 99 seconds.
"""

import argparse
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / ".cache" / "model"
MODEL, SERVED_AS = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "smollm2-1.7b-q8"
OLLAMA, WEIGHTS = CACHE / "ollama/bin/ollama", CACHE / "model.gguf"
CONTEXT = 4096
# ollama's OpenAI endpoint sets temperature and top_p to 1, whatever is given here.
SAMPLING = {"top_k": 40, "repeat_penalty": 1}
# For each suite, its repeats and the longest answer in tokens.
SUITES = {"supplied": (2, 64), "written": (1, 400)}


def call(*command, **options):
    subprocess.run([str(word) for word in command], check=True, **options)


def install_ollama():
    if OLLAMA.exists():
        return
    installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if not installer:
        sys.exit("This installs ollama from conda-forge. Install micromamba, mamba or conda first.")
    channel = ["--override-channels", "-c", "conda-forge"]
    call(installer, "create", "-y", "-q", "-p", CACHE / "ollama", *channel, "ollama=0.24.0=cpu*")


def convert_weights():
    if WEIGHTS.exists():
        return
    python = CACHE / "tools/bin/python"
    call(sys.executable, "-m", "venv", "--clear", CACHE / "tools")
    call(python, "-m", "pip", "install", "--quiet", "-r", HERE / "requirements.txt")
    quiet = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    call(python, HERE / "convert.py", MODEL, WEIGHTS, env=quiet)


def modelfile(threads, longest):
    settings = SAMPLING | {"num_ctx": CONTEXT, "num_thread": threads, "num_predict": longest}
    settings["stop"] = "<|im_end|>"
    lines = [f"FROM ./{WEIGHTS.name}", f'TEMPLATE """{(HERE / "chat.gotmpl").read_text()}"""']
    return "\n".join(lines + [f"PARAMETER {name} {value}" for name, value in settings.items()])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until_up(server, env):
    for _ in range(120):
        if server.poll() is not None:
            break
        if subprocess.run([OLLAMA, "list"], env=env, capture_output=True).returncode == 0:
            return
        time.sleep(0.5)
    sys.exit(f"ollama did not start. See {CACHE / 'server.log'}.")


@contextlib.contextmanager
def serving(threads, longest):
    """The address of a server that has a home of its own, and none of the user's variables."""
    address = f"127.0.0.1:{free_port()}"
    (CACHE / "home").mkdir(exist_ok=True)
    (CACHE / "Modelfile").write_text(modelfile(threads, longest))
    env = {"HOME": str(CACHE / "home"), "PATH": os.defpath, "OLLAMA_HOST": address}
    env |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_KEEP_ALIVE": "-1", "OLLAMA_NUM_PARALLEL": "1"}
    with (CACHE / "server.log").open("wb") as log:
        server = subprocess.Popen(
            [OLLAMA, "serve"], env=env, stdout=log, stderr=log, start_new_session=True
        )
        try:
            wait_until_up(server, env)
            call(OLLAMA, "create", SERVED_AS, env=env, cwd=CACHE, stdout=log, stderr=log)
            yield f"http://{address}/v1"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)  # its runner is in the same group
            server.wait()


def evaluate(suite, url, repeats):
    command = [sys.executable, "-m", "passdown", "eval", HERE / f"{suite}.toml"]
    command += ["--agent", "builtin", "--model", f"ollama:{SERVED_AS}"]
    command += ["--notes", "--repeats", str(repeats), "--out", CACHE / suite]
    env = os.environ | {"OLLAMA_BASE_URL": url, "PASSDOWN_CONTEXT_TOKENS": str(CONTEXT)}
    with subprocess.Popen(command, env=env) as process:
        try:
            return process.wait()
        finally:
            process.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="by default, each in turn")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--threads", type=int, default=1, help="keep it below your idle cores")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        install_ollama()
        convert_weights()
        for suite in [options.suite] if options.suite else SUITES:
            repeats, longest = SUITES[suite]
            with serving(options.threads, longest) as url:
                code = evaluate(suite, url, options.repeats or repeats)
            if code not in (0, 1):  # 1 is a decision other than `release`: a result, not a fault
                sys.exit(code)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error} Run this again to go on from that step.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
