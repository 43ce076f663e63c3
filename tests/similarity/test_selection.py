import numpy as np
import pytest

from similarity import selection

SPEAKERS, SIMILARITIES = np.repeat(np.arange(4), 50), np.array([0.2, 0.9, 0.5, 0.7])
BELIEFS = np.random.default_rng(0).dirichlet([0.2] * 3, 200)
ACTIONS = np.random.default_rng(1).integers(4, size=200)


def test_closest_takes_whole_speakers_with_the_most_similar_last():
    assert SPEAKERS[selection.closest(SPEAKERS, SIMILARITIES, 120)].tolist() == [2] * 20 + [3] * 50 + [1] * 50


def test_random_speakers_takes_whole_speakers_in_varying_orders():
    chosen = [
        SPEAKERS[selection.random_speakers(SPEAKERS, 100, np.random.RandomState(seed))] for seed in range(30)
    ]
    assert all(len(set(each[:50])) == len(set(each[50:])) == 1 for each in chosen)
    assert {each[-1] for each in chosen} == {0, 1, 2, 3}


def test_all_speakers_samples_everybody_and_orders_by_similarity():
    chosen = selection.all_speakers(SPEAKERS, SIMILARITIES, 100, np.random.RandomState(0))
    assert len(set(chosen)) == 100
    assert np.bincount(SPEAKERS[chosen]).min() > 15
    assert (np.diff(SIMILARITIES[SPEAKERS[chosen]]) >= 0).all()


def test_covering_follows_its_formula():
    worth, picked = SIMILARITIES[SPEAKERS] ** 2, []
    kernel = np.exp(-np.square(BELIEFS[:, None] - BELIEFS).sum(axis=2) / 0.1) * (ACTIONS[:, None] == ACTIONS)
    for point in selection.covering(SPEAKERS, SIMILARITIES, 80, BELIEFS, ACTIONS)[::-1]:
        gains = worth / (1 + kernel[:, picked].sum(axis=1))
        gains[picked] = 0
        assert gains[point] == pytest.approx(gains.max())
        picked.append(point)


def test_balance_moves_covering_from_everybody_to_the_closest():
    def share_of_closest(balance):
        return (
            SPEAKERS[selection.covering(SPEAKERS, SIMILARITIES, 50, BELIEFS, ACTIONS, balance)] == 1
        ).mean()

    assert share_of_closest(0.0) < share_of_closest(2.0) < share_of_closest(50.0) == 1


@pytest.mark.parametrize(("pool", "count"), [(0, 10), (7, 10), (7, 0)])
def test_a_pool_may_be_empty_or_too_small(pool, count):
    speakers, random = SPEAKERS[:pool], np.random.RandomState(0)
    for chosen in (
        selection.closest(speakers, SIMILARITIES, count),
        selection.random_speakers(speakers, count, random),
        selection.all_speakers(speakers, SIMILARITIES, count, random),
        selection.covering(speakers, SIMILARITIES, count, BELIEFS[:pool], ACTIONS[:pool]),
    ):
        assert sorted(chosen) == list(range(min(pool, count)))
