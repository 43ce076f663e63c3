import gc
import json
import os
import re
import signal
import subprocess
import sys
import time
import weakref
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import leaderboard
from homeservice_env import InputError
from homeservice_env.home import load_home
from leaderboard.running.worker import Worker

SMALL = "--env", "spk07-asr150", "--seeds", 2, "--dialogues", 10, "--out", "out"
POLICY = """
class Agent:
    def __init__(self, task, seed):
        self.ask = task.ask

    def act(self, observation):
        return int(observation[: self.ask].argmax())
"""
# Everything that could tie a run to its process: hash order, global generators, module-level state.
LEAKY = """
import random
import numpy as np

runs = []

class Agent:
    def __init__(self, task, seed):
        runs.append(seed)
        self.ask, self.level = task.ask, 0.1 * len(runs) + 0.1 * int(next(iter(set("012345"))))

    def learn(self, env, dialogues):
        print("an agent may print")
        self.level += 0.2 * random.random()

    def act(self, observation):
        belief = observation[: self.ask]
        return int(belief.argmax()) if belief.max() > self.level + 0.1 * np.random.random() else self.ask
"""
DEPENDENT = """
import pathlib
import helper

class Agent:
    def __init__(self, task, seed, weights, bonus=0.0):
        self.ask, self.weights = task.ask, weights
        self.level = helper.LEVEL + bonus + float((pathlib.Path(__file__).parent / "fixed.txt").read_text())

    def learn(self, env, dialogues):
        from parts import late
        self.level += late.LEVEL + float(pathlib.Path(self.weights).read_text())

    def act(self, observation):
        belief = observation[: self.ask]
        return int(belief.argmax()) if belief.max() > self.level else self.ask
"""
DEPENDENCIES = {
    "mine.py": DEPENDENT,
    "helper.py": "LEVEL = 0.1",
    "parts/late.py": "LEVEL = 0.1",
    "w.txt": "0.1",
    "fixed.txt": "0.1",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def test_figures_depend_on_neither_jobs_order_nor_hash_seed(homeservice, tmp_path):
    write(tmp_path, {"leaky.py": LEAKY})
    options = "--env", "spk07-asr150", "spk05-asr0", "--seeds", 3, "--dialogues", 30
    homeservice("run", "leaky.py:Agent", "personal", *options, "--jobs", 1, "--out", "a", PYTHONHASHSEED="1")
    homeservice("run", "personal", "leaky.py:Agent", *options, "--jobs", 3, "--out", "b", PYTHONHASHSEED="2")
    rows = homeservice.rows("a")
    assert rows == homeservice.rows("b")
    assert len(rows) == 2 * 2 * 3 * 3
    assert list(rows[0])[:7] == ["agent", "env", "seed", "dialogues", "reward", "success", "turns"]
    assert len({row["reward"] for row in rows if row["agent"] == "Agent"}) > 3


def test_edits_are_never_passed_off_as_new_and_old_runs_are_kept(homeservice, tmp_path, recorded_home):
    write(tmp_path, DEPENDENCIES)
    load_home(recorded_home).save(tmp_path / "home")

    def run(*more):
        options = "--home", "home", "--env", "ann", "--seeds", 1, "--dialogues", 0, "--out", "out"
        return homeservice("run", "mine=mine.py:Agent", "--set", "weights=w.txt", *options, *more).stdout

    assert "Reused 0 runs, ran 1" in run()
    write(tmp_path, {"unrelated.py": "x = 1"})
    assert "Reused 1 runs, ran 0" in run()
    for name, text in DEPENDENCIES.items():
        write(tmp_path, {name: text.replace("0.1", "0.2").replace("0.0", "0.1")})
        assert re.search(f"changed: .*{Path(name).stem}.*\nReused 0 runs, ran 1", run()), name
    assert "Reused 0 runs, ran 1" in run("--set", "bonus=0")
    speech = load_home(recorded_home).speech
    type(home := load_home(recorded_home))(
        **vars(home) | {"trackers": home.trackers / 2, "speech": speech}
    ).save(tmp_path / "home", True)
    write(tmp_path, DEPENDENCIES)
    assert "Reused 0 runs, ran 1" in run()
    labels = [row["agent"] for row in homeservice.rows()]
    assert (labels.count("mine"), len(set(labels))) == (1, 8)
    table = homeservice("report", "out").stdout
    assert "mine@" not in table.partition("From before an edit")[0]


INDIRECT = f"""
import argparse, os, sqlite3
argparse.ArgumentParser().parse_args()
SETTINGS = open("../shared.txt").read(), os.environ.get("MY_LEVEL"), sqlite3.connect("w.db").close()
{POLICY.replace("seed)", 'seed, name="out")')}
"""


def test_inputs_that_no_parameter_names_count_too(homeservice, tmp_path):
    write(
        tmp_path, {"work/a/mine.py": INDIRECT, "work/b/mine.py": POLICY, "shared.txt": "1", "work/w.db": ""}
    )
    homeservice.folder = tmp_path / "work"
    command = "run", "a/mine.py:Agent", *SMALL, "--jobs", 1
    homeservice(*command)
    assert "Reused 2" in homeservice(*command).stdout
    write(tmp_path, {"shared.txt": "2", "work/w.db": "2"})
    assert "changed: $MY_LEVEL, shared.txt, w.db." in homeservice(*command, MY_LEVEL="2").stdout
    table = homeservice("run", "./b/mine.py:Agent", *command[2:]).stdout
    assert "Agent (a/mine.py:Agent)" in table
    assert "Agent (b/mine.py:Agent)" in table


SWEEP = """
import numpy as np, leaderboard, config, imported

class Lazy(imported.Agent):
    def __init__(self, task, seed, bonus):
        self.ask = task.ask

    def learn(self, env, dialogues):
        from parts import late

options = {"env": "spk06-asr0", "seeds": np.int64(1), "dialogues": 0, "jobs": 1}
for config.LEVEL in (0, 2):
    print(leaderboard.evaluate(imported.Agent, **options).score)
leaderboard.evaluate(Lazy, params={"bonus": np.float64(0.5)}, out="out", **options)
"""


def test_evaluate_runs_a_class_as_it_stands_in_memory_and_reuses_its_runs(tmp_path):
    agent = "import config" + POLICY.replace("argmax())", "argmax()) if config.LEVEL < 1 else self.ask")
    write(tmp_path, {"sweep.py": SWEEP, "imported.py": agent, "config.py": "LEVEL = 0", "parts/late.py": ""})
    for _ in range(2):
        scores = subprocess.check_output([sys.executable, "sweep.py"], cwd=tmp_path, text=True).split()
        assert float(scores[0]) > float(scores[1]) == -20
    (entry,) = tmp_path.glob("out/entries/*")
    assert json.loads(entry.read_text())["recipe"]["params"] == {"bonus": 0.5}


FAULTY = f"""
import os, sys, time
{POLICY}
class Raises(Agent):
    def act(self, observation):
        return 1 / 0

class Nonsense(Agent):
    def act(self, observation):
        return "left"

class Dies(Agent):
    def __init__(self, task, seed):
        os._exit(3)

class Exits(Agent):
    def learn(self, env, dialogues):
        sys.exit(0)

class Hangs(Agent):
    def __init__(self, task, seed):
        self.ask, self.seed = task.ask, seed

    def learn(self, env, dialogues):
        if not os.path.exists("hung"):
            open("hung", "w").close()
            time.sleep(600)

class Deaf(Agent):
    def learn(self, env, dialogues):
        while True:
            try:
                env.reset()
                env.step(0)
            except BaseException:
                pass
"""


def test_a_faulty_agent_fails_its_own_runs_only(homeservice, tmp_path):
    write(tmp_path, {"f.py": FAULTY, "broken.py": "def ("})
    agents = [f"f.py:{name}" for name in ("Raises", "Nonsense", "Dies", "Exits", "Hangs", "Deaf")]
    done = homeservice(
        "run", *agents, "broken.py:X", "threshold", *SMALL, "--timeout", 6, "--jobs", 1, status=1
    )
    for message in (
        "return 1 / 0",
        "Action 'left' is not valid",
        "exit status 3",
        "SystemExit",
        "after 6 seconds",
        "SyntaxError",
    ):
        assert message in done.stderr
    assert "Not ranked. Hangs: 1 of its 2 runs are missing" in done.stdout
    ranked = [line.split()[1] for line in done.stdout.splitlines() if "±" in line]
    assert sorted(ranked) == ["Deaf", "threshold"]


SLOW = f"""
import time
{POLICY}
    def learn(self, env, dialogues):
        time.sleep(0.3)
"""


@pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_goes_on_where_it_was(homeservice, tmp_path, name):
    write(tmp_path, {"slow.py": SLOW})
    command = "run", "slow.py:Agent", "--env", "spk07-asr150", "--seeds", 12, "--jobs", 2
    arguments = homeservice.arguments(*command, "--out", "out")
    process = subprocess.Popen(
        arguments,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(list(tmp_path.glob("out/runs/*/*.json"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    workers = psutil.Process(process.pid).children()
    process.send_signal(getattr(signal, name))
    assert (
        "Traceback" not in process.communicate(timeout=60)[1]
    )  # which returns only once the workers are gone
    assert workers
    finished = [json.loads(path.read_text()) for path in tmp_path.glob("out/runs/*/*.json")]
    assert 2 <= len(finished) < 12
    assert (
        f"Reused {len(finished)} runs, ran {12 - len(finished)}"
        in homeservice(*command, "--out", "out").stdout
    )
    homeservice(*command[:-2], "--out", "whole")
    assert homeservice.rows() == homeservice.rows("whole")


def test_two_commands_share_a_folder(homeservice, tmp_path):
    commands = [homeservice.arguments("run", "threshold", other, *SMALL) for other in ("random", "one-best")]
    processes = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(homeservice.rows()) == 3 * 2 * 2


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"agents.py": POLICY}, "agents.py:Agent"),
        ({"agents.py": POLICY}, "agents:Agent"),
        (
            {"agents/__init__.py": "", "agents/base.py": POLICY, "agents/a.py": "from .base import Agent"},
            "agents.a:Agent",
        ),
        (
            {
                "agents/base.py": POLICY,
                "similarity.py": "X = 1",
                "agents/a.py": "import agents.base\nfrom similarity import X\nAgent = agents.base.Agent",
            },
            "agents/a.py:Agent",
        ),
    ],
)
def test_the_users_own_agents_module_does_not_clash(homeservice, tmp_path, files, name):
    write(tmp_path, files)
    assert "ran 4" in homeservice("run", name, "threshold", *SMALL).stdout


def test_from_python_a_clash_is_reported_by_name(tmp_path):
    write(tmp_path, {"agents.py": POLICY})
    done = subprocess.run(
        [sys.executable, "-c", "import leaderboard"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "agents.py hides homeservice-env's own `agents` package" in done.stderr


def test_an_installed_package_names_its_agent_by_entry_point(homeservice, tmp_path):
    info = "site-packages/theirs-1.0.dist-info"
    write(tmp_path, {"site-packages/theirs.py": POLICY, f"{info}/METADATA": "Name: theirs\nVersion: 1.0\n"})
    write(tmp_path, {f"{info}/entry_points.txt": "[homeservice.agents]\nplain = theirs:Agent\n"})
    path = {"PYTHONPATH": str(tmp_path / "site-packages")}
    assert "theirs:Agent" in homeservice("list", **path).stdout
    assert "ran 2" in homeservice("run", "plain", *SMALL, **path).stdout


def test_evaluate_takes_a_class_that_no_module_holds(tmp_path):
    class Local:
        def __init__(self, task, seed, level):
            self.ask, self.level = task.ask, level

        def act(self, observation):
            return (
                int(observation[: self.ask].argmax())
                if observation[: self.ask].max() > self.level
                else self.ask
            )

    options = {"env": "HomeService-spk07-asr150", "seeds": 2, "jobs": 1}
    result = leaderboard.evaluate(Local, params={"level": 0}, **options)
    assert (
        result.rows[0]["reward"]
        == leaderboard.evaluate("threshold", params={"leaf": 0, "inner": 0}, **options).rows[0]["reward"]
    )
    assert result.score == pytest.approx(sum(row["reward"] for row in result.rows) / 16) == result.final
    with pytest.raises(leaderboard.AgentError, match="in act"):
        leaderboard.evaluate(Local, params={"level": "high"}, **options)
    with pytest.raises(InputError, match="level"):
        leaderboard.evaluate(Local, **options)


def test_a_cluster_needs_none_of_the_users_files_and_gives_the_same_figures(
    homeservice, tmp_path, recorded_home
):
    from distributed import LocalCluster

    # Only a descendant of a cluster worker may learn, and it may not read the command's folder.
    guard = """
    def learn(self, env, dialogues):
        import os, psutil
        if os.path.exists("on-cluster"):
            raise RuntimeError("ran in the command's own folder")
        if "{pids}" and not {{parent.pid for parent in psutil.Process().parents()}} & {{*[{pids}]}}:
            raise RuntimeError("did not run on the cluster")
        self.prepare(env, dialogues)
    """
    agent = DEPENDENT.replace("def learn", "def prepare")
    load_home(recorded_home).save(tmp_path / "home")
    options = (
        "mine.py:Agent",
        "personal",
        "--set",
        "weights=w.txt",
        "--home",
        "home",
        "--seeds",
        2,
        "--dialogues",
        30,
    )
    write(tmp_path, DEPENDENCIES)
    homeservice("run", *options, "--out", "here")
    with LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        worker_dashboard_address=None,
    ) as cluster:
        pids = ", ".join(str(worker.pid) for worker in cluster.workers.values())
        write(tmp_path, {"mine.py": agent + guard.format(pids=pids), "on-cluster": ""})
        homeservice("run", *options, "--scheduler", cluster.scheduler_address, "--out", "there")
        assert not [
            child for worker in cluster.workers.values() for child in psutil.Process(worker.pid).children()
        ]
    assert homeservice.rows("here") == homeservice.rows("there")


def test_a_worker_frees_one_agent_before_it_makes_the_next():
    def make():
        class Agent:
            pass

        agent = Agent()
        agent.itself, sys.last_agent = agent, weakref.ref(agent)  # a cycle, as with a Trial and its env
        gc.collect()  # it is now old, and seldom looked at

    with closing(Worker()) as worker:
        worker.call(60, make)
        assert worker.call(60, lambda: sys.last_agent() is None)
