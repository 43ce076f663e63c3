import subprocess
import sys
import tempfile

import gymnasium as gym
import pytest

from agents.sb3 import Episodes
from homeservice_env import InputError


@pytest.mark.parametrize("agent", ["dqn", "ppo", "a2c", "maskable-ppo"])
def test_each_baseline_learns_within_the_budget_and_leaves_no_folder(rewards, agent, tmp_path, monkeypatch):
    import torch._dynamo  # noqa: F401  (it makes a folder of its own)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before, after = rewards(agent, [0, 400], ("dev", "spk05", 500), tests=100)
    assert after > before + 5
    assert not list(tmp_path.glob("SB3*"))


def test_pretraining_on_the_source_logs_gives_a_good_start(rewards):
    assert rewards("dqn-transfer", [0, 10])[0] > 12


def test_tests_do_not_disturb_training(trial):
    runs = [trial("maskable-ppo", checkpoints, tests=50).run() for checkpoints in ([0, 5, 10, 30], [30])]
    assert (runs[0].training_turns, runs[0].turns[-1]) == (runs[1].training_turns, runs[1].turns[-1])


def test_schedules_follow_the_dialogues_and_any_algorithm_fits(trial):
    made = trial("agents.sb3:SB3", [30], tests=5, algorithm="sb3_contrib:QRDQN", exploration_fraction=1.0)
    made.run()
    assert made.agent.model.exploration_rate < 0.05


def test_subdialogue_episodes_do_not_abandon_the_dialogue():
    env = Episodes(gym.make("HomeService-spk07-asr150"), "subdialogue", 0.1)
    env.reset(options={"goal": "fan > on"})
    observation, *rest, _ = env.step(3)
    assert (rest, env.finished) == ([1.0, True, False], 0)
    assert env.reset()[0].tolist() == observation.tolist()
    assert env.step(0)[4]["is_success"]
    assert env.finished == 1


@pytest.mark.parametrize(
    ("params", "message"), [({"algorithm": "PPPO"}, "'PPO'"), ({"learnig_rate": 1}, "'learning_rate'")]
)
def test_a_wrong_setting_names_the_nearest(trial, params, message):
    with pytest.raises(InputError, match=message):
        trial("ppo", **params)


def test_without_the_extra_it_says_how_to_install_it():
    code = "import sys; sys.modules['sb3_contrib'] = None; import agents.sb3"
    assert (
        'pip install ".[baselines]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
