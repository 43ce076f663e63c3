import json
import shutil

import gymnasium as gym
import numpy as np
import pytest

from homeservice_env import InputError
from homeservice_env.home import load_home


@pytest.fixture
def home(recorded_home, tmp_path):
    return shutil.copytree(recorded_home, tmp_path / "home")


def test_a_home_survives_saving_and_is_never_replaced_unasked(home, tmp_path):
    load_home("dev").save(tmp_path / "copy")
    assert (
        load_home(tmp_path / "copy").fingerprint
        == load_home("dev").fingerprint
        != load_home(home).fingerprint
    )
    with pytest.raises(InputError, match="--force"):
        load_home("dev").save(home)
    load_home("dev").save(home, replace=True)
    assert load_home(home).speakers[0] == "spk01"
    (home / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not a home's"):
        load_home("dev").save(home, replace=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy", "home"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("home.json", b"{", "damaged"),
        ("home.json", json.dumps({"format": 99}).encode(), "format 99"),
        ("speech.npz", b"not an archive", "damaged"),
        ("trackers.npz", b"", "damaged"),
        ("tree.txt", b"a\nb\n", "not the tree that it was built for"),
        (
            "tree.txt",
            b"fan > on\nfan > off\nlamp > on\nlamp > off\nnull\n1\n",
            "not the tree that it was built for",
        ),
    ],
)
def test_a_damaged_home_is_refused(home, name, content, message):
    (home / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        gym.make("HomeService", home=home, speaker="ann")


@pytest.mark.parametrize("name", ["recorded", "translated"])
def test_each_seed_splits_takes_and_groups_anew(recorded_home, name):
    home = load_home(recorded_home if name == "recorded" else name)

    def units(split, seed):
        bank = home.speech.bank(0, 0, split, seed)
        return {row.tobytes() for row in bank.confidences} if bank.groups is None else set(bank.groups)

    assert units("train", 0) | units("test", 0) == units(None, 0)
    assert not units("train", 0) & units("test", 0)
    assert units("test", 0) != units("test", 1)
    assert np.array_equal(
        home.speaker_features(0, 0, 1)["accuracy"], home.bank(0, 0, "train", 1).accuracies()
    )


def test_a_users_home_with_a_built_in_name_is_neither_hidden_nor_hiding(home, tmp_path, monkeypatch):
    home.rename(tmp_path / "default")
    monkeypatch.chdir(tmp_path)
    assert len(gym.make("HomeService", home="default", speaker="ann").task.commands) == 7
    assert len(gym.make("HomeService-spk01-asr0").task.commands) == 36
