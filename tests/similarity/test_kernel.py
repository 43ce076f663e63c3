import numpy as np
import pytest

from homeservice_env import InputError
from similarity.kernel import speaker_kernel

RANDOM = np.random.default_rng(0)
SPEAKERS = [
    {"intelligibility": RANDOM.random(1), "accuracy": RANDOM.random(36), "ivector": RANDOM.normal(size=400)}
    for _ in range(6)
]


@pytest.mark.parametrize(("name", "squared_lengthscale"), [("intelligibility", 0.5), ("accuracy", 4.0)])
def test_fractions_use_the_papers_lengthscales(name, squared_lengthscale):
    distance = np.linalg.norm(SPEAKERS[1][name] - SPEAKERS[4][name])
    assert speaker_kernel(SPEAKERS, name)[1, 4] == pytest.approx(
        np.exp(-(distance**2) / (2 * squared_lengthscale))
    )


def test_embeddings_are_scaled_to_a_median_squared_distance_of_16():
    kernel = speaker_kernel(SPEAKERS, "ivector")
    assert np.median(kernel[np.triu_indices(6, 1)]) == pytest.approx(np.exp(-16 / (2 * 8)))
    assert speaker_kernel(
        [{"ivector": 100 * each["ivector"]} for each in SPEAKERS], "ivector"
    ) == pytest.approx(kernel)
    assert speaker_kernel([SPEAKERS[0]] * 2, "ivector").tolist() == [[1, 1], [1, 1]]


def test_combined_features_multiply_their_kernels():
    product = speaker_kernel(SPEAKERS, "ivector") * speaker_kernel(SPEAKERS, "accuracy")
    assert speaker_kernel(SPEAKERS, "ivector+accuracy") == pytest.approx(product)


def test_a_missing_feature_is_named():
    with pytest.raises(InputError, match=r"'age'.*intelligibility, accuracy, ivector"):
        speaker_kernel(SPEAKERS, "age")
