import numpy as np
import pytest

from homeservice_env.translation.corpus import Corpus

NOUNS = {"casa": "house", "mesa": "table", "puerta": "door", "luz": "light", "silla": "chair"}
ADJECTIVES = {"roja": "red", "nueva": "new", "grande": "big", "fría": "cold"}
VERBS = {"veo": "see", "quiero": "want", "busco": "seek"}


@pytest.fixture(scope="session")
def toy_text():
    """300 pairs such as "veo la casa roja hoy" and "see the red house today"."""
    random, source, target = np.random.RandomState(0), [], []
    for _ in range(300):
        verb, noun, adjective = (str(random.choice(list(words))) for words in (VERBS, NOUNS, ADJECTIVES))
        said, meant = [noun], [NOUNS[noun]]
        if random.rand() < 0.5:
            said, meant = [*said, adjective], [ADJECTIVES[adjective], *meant]
        if random.rand() < 0.7:
            said, meant = ["la", *said], ["the", *meant]
        if random.rand() < 0.7:
            said, meant = [verb, *said], [VERBS[verb], *meant]
        if random.rand() < 0.4:
            said, meant = [*said, "hoy"], [*meant, "today"]
        source.append(said)
        target.append(meant)
    return Corpus.of(source), Corpus.of(target)


@pytest.fixture(scope="session")
def toy_lexicon():
    return NOUNS | ADJECTIVES | VERBS | {"la": "the", "hoy": "today"}


@pytest.fixture(scope="session")
def random_text():
    def draw(random, letters, sentences, longest):
        lengths = random.randint(longest + 1, size=sentences)
        return [random.choice(list(letters), length).tolist() for length in lengths]

    return draw
