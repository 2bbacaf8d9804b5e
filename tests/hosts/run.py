"""Install the pinned agent programs, then test them where there is no network but loopback.

Usage: python tests/hosts/run.py [PYTEST ARGUMENTS]
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import programs

LOOPBACK_UP = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]


def isolation():
    """The command prefix that leaves a process with loopback only."""
    ways = [["unshare", "--net"], ["unshare", "--net", "--map-root-user"]]
    for way in ways if shutil.which("unshare") else []:
        if subprocess.run([*way, *LOOPBACK_UP, "true"], capture_output=True).returncode == 0:
            return [*way, *LOOPBACK_UP]
    sys.exit(
        "The host tests run only in a network namespace, and none could be made.\n"
        "They need Linux, `unshare` and `ip`, and either root or unprivileged user namespaces."
    )


def require_node():
    found = "there is none"
    if shutil.which("node"):
        version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True)
        if int(version.partition(".")[0]) >= programs.OLDEST_NODE:
            return
        found = f"it is {version.strip()}"
    sys.exit(f"The host tests need Node {programs.OLDEST_NODE} or later first on PATH; {found}.")


def install_missing():
    missing = [name for name in programs.PACKAGES if not programs.is_installed(name)]
    if missing and not shutil.which("npm"):
        sys.exit("The host tests install the agent programs with npm, which is not on PATH.")
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(programs.install, missing))
    except subprocess.CalledProcessError as error:
        sys.exit(f"npm could not install {error.cmd[-1]}; its message is above.")


def main(arguments):
    isolated = isolation()
    require_node()
    install_missing()
    os.chdir(programs.CHECKOUT)
    names_tests = any(argument.startswith("tests/") for argument in arguments)
    pytest = [sys.executable, "-m", "pytest", "-m", "hosts", *arguments]
    os.execvp(isolated[0], [*isolated, *pytest, *([] if names_tests else ["tests/hosts"])])


if __name__ == "__main__":
    main(sys.argv[1:])
