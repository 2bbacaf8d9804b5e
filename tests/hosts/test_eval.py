"""`passdown eval` with each real program, against a scripted model."""

import json
import re
import shlex
import threading

import pytest
from hosts.rig import HOSTS, TIMEOUT, OpenCode, on
from support.cluster import EXPECTED, HANDOFF, Cluster, outcomes, undated, write_suite
from support.model_server import ASIDE, Step

pytestmark = pytest.mark.hosts

# Each session shows its home and any memory that is there, and leaves one.
LOOK = "touch ~/memory; read kept < ~/memory; echo home=$HOME memory=$kept.; echo seen > ~/memory"
LOOKED = re.compile(r"home=(/\S+) memory=(\S*)\.")


@pytest.fixture
def host(request, tmp_path):
    with HOSTS[request.param](tmp_path / "suite", tmp_path / "host") as host:
        yield host


CONVERSATION = """
[[task]]
id = "talk"
workspace = "shop"
start = ["The lids are green.", "Count the lids."]
cut = 1
resume = "Write the colour to lids.txt."
check = "grep -qx green lids.txt && test -f counted.txt && test ! -e late.txt"
"""


def conversation(host, text):
    """The sessions of the task `talk`, whose source would make a second tool call."""
    if "Write the colour to lids.txt." in text:
        colour = "green" if "lids are green" in text else "unknown"
        if "wrote-2" in text:
            return host.say("Done.")
        return host.shell(f"echo {colour} > lids.txt; echo wrote-''2")
    if "counted-2" in text:
        return host.shell("touch late.txt")
    if "Count the lids." in text:
        return host.shell("touch counted.txt; echo counted-''2")
    return host.say("Green it is.") if "lids are green" in text else None


def model(host):
    """It keeps nothing between requests, so it knows the label only if a request holds it."""

    def script(request):
        if not request.offers_tools:
            return Step(ASIDE)
        if step := conversation(host, request.text):
            return step
        source = "Before you finish, write SESSION.md" in request.text
        if LOOKED.search(request.text):
            return host.say("SOURCE-ONLY: done." if source else "Done.")
        label = (re.findall(r"label is (plum|quince|fig)", request.text) or ["unknown"])[0]
        text, name = (HANDOFF.format(label=label), "SESSION.md") if source else (label, "label.txt")
        return host.shell(f"echo {shlex.quote(text)} > {name}; {LOOK}")

    return script


def start(host, script, *options):
    host.model.play(script)
    arguments = ["suite.toml", "--agent", host.name, "--no-inject", "--json", *options]
    return host.start(["passdown", "eval", *arguments])


def finish(process):
    out, err = process.communicate(timeout=2 * TIMEOUT)
    assert process.returncode == 1 and "error:" not in err, out + err
    return json.loads(out)


def comparable(report):
    """`turns_before_acting` is sampled as the host runs, so it varies between local runs too."""
    arms = {name: arm | {"turns_before_acting": 0} for name, arm in report["arms"].items()}
    return undated(report) | {"arms": arms}


def assert_kept_apart(host, baselines, sessions):
    texts = [request.text for request in host.model.turns]
    last = [text for text in texts if LOOKED.search(text)]
    looks = [LOOKED.search(text).groups() for text in last]
    assert len({home for home, _ in looks} - {str(host.home)}) == len(looks) == sessions
    assert {memory for _, memory in looks} == {""}
    fresh = [text for text in last if "Write the label to label.txt." in text]
    assert not any("SOURCE-ONLY:" in text or "Off the record" in text for text in fresh)
    unbriefed = [text for text in fresh if "passdown briefing" not in text]
    assert len(unbriefed) == baselines
    for words in ("label is plum", "quince", "Label the jars", "are counted", "SESSION.md"):
        assert not any(words in text for text in unbriefed)


def assert_attended_and_cut(host, suite):
    trial = json.loads(suite.read("passdown-eval/raw/talk/1/trial.json"))
    assert (trial["arms"]["source"]["changed"], trial["cut_missed"]) == (["counted.txt"], False)
    assert "Green it is." in trial["arms"]["passdown"]["prompt"]
    last = [request.text for request in host.model.turns if "counted-2" in request.text][-1]
    assert "The lids are green." in last and "so a plan needs no note" in last
    assert "This conversation so far" not in last and "first handoff" not in last


@on("claude")
def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(host, tmp_path):
    suite = write_suite(host.project, "kept", "moved")
    suite.write("suite.toml", suite.read("suite.toml") + CONVERSATION)
    script = model(host)
    local = finish(start(host, script, "--jobs", "2"))
    expected = {"kept": EXPECTED["kept"], "moved": EXPECTED["moved"], "talk": (0, 0, None)}
    assert outcomes(local) == expected
    assert local["arms"]["passdown"]["rate"]["passed"] == 1
    assert_attended_and_cut(host, suite)
    assert local["agent_version"] and local["model"]
    assert_kept_apart(host, baselines=2, sessions=7)

    hanging = threading.Event()

    def hangs_once(request):
        briefed = "passdown briefing" in request.text and "label is plum" in request.text
        if briefed and not hanging.is_set():
            hanging.set()
            return Step(hang=True)
        return script(request)

    with Cluster(tmp_path / "cluster", host.env) as cluster:
        cluster.add_workers(2)
        process = start(host, hangs_once, "--cluster", cluster.address)
        assert hanging.wait(TIMEOUT)
        cluster.kill_worker_of("kept")
        assert comparable(finish(process)) == comparable(local)
        assert_attended_and_cut(host, suite)
        assert not list(cluster.tmp.glob("passdown-eval-*"))
    assert_kept_apart(host, baselines=3, sessions=9)  # two sessions of `kept` ran twice


@on("codex", "gemini", "opencode", "opencode2")
def test_the_log_in_and_settings_reach_each_scratch_home(host):
    write_suite(host.project, "kept")
    if isinstance(host, OpenCode):  # it asks before it touches a file outside the workspace
        name = ".config/opencode/opencode.json"
        allowed = {"external_directory": {f"{host.env['TMPDIR']}/*": "allow"}}
        host.save(name, json.loads((host.home / name).read_text()) | {"permission": allowed})
    assert outcomes(finish(start(host, model(host)))) == {"kept": EXPECTED["kept"]}
    assert_kept_apart(host, baselines=1, sessions=3)
