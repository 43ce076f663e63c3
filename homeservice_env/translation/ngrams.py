"""A trie of n-grams in one sorted array, and the Kneser-Ney language model on top of it."""

from typing import NamedTuple

import numpy as np

from homeservice_env.translation.corpus import START, Corpus

ROOT = 0
ORDER = 4
PLAIN_DISCOUNT = 0.75


def index_ngrams(corpus: Corpus, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Number all n-grams within sentences, shortest first.

    Returns `keys`, where `keys[node]` = parent node × vocabulary size + last word, in ascending order,
    and `nodes`, where `nodes[n, p]` is the n-gram that starts at word p, or -1 if the sentence ends too
    soon. Node 0 is the empty n-gram, and node w + 1 is the word w, whether it occurs or not.
    """
    size = len(corpus.vocabulary)
    room = np.repeat(corpus.starts[1:], corpus.lengths) - np.arange(len(corpus.words))
    nodes = np.full((longest + 1, len(corpus.words)), -1, np.int32)
    nodes[0], nodes[1] = ROOT, corpus.words + 1
    keys = np.arange(-1, size)
    for n in range(2, longest + 1):
        places = np.flatnonzero(room >= n)
        extended = nodes[n - 1, places].astype(np.int64) * size + corpus.words[places + n - 1]
        new_keys, inverse = np.unique(extended, return_inverse=True)
        nodes[n, places] = len(keys) + inverse
        keys = np.concatenate([keys, new_keys])
    return keys, nodes


class LanguageModel(NamedTuple):
    """A back-off automaton with an entry for each trie node. `search.advance` walks it."""

    first_child: np.ndarray  # one longer than the rest
    word: np.ndarray
    log_probability: np.ndarray  # of the n-gram's last word, given the others
    log_backoff: np.ndarray
    shorter: np.ndarray  # the n-gram without its first word
    state: np.ndarray  # the n-gram's longest suffix that has children: all that the future depends on


def train_language_model(corpus: Corpus, order: int = ORDER) -> LanguageModel:
    """Interpolated, modified Kneser-Ney (Chen and Goodman 1998).

        p(w | h) = (c(hw) - D(c(hw))) / Σ_v c(hv) + γ(h) p(w | h without its first word)

    γ(h) is the mass that the discounts D free. Below the highest order, c counts the different words
    seen before an n-gram. The recursion ends in a uniform distribution, the unknown word included.
    """
    size = len(corpus.vocabulary)
    keys, nodes = index_ngrams(corpus.bracketed(), order)
    parent, word = np.divmod(keys, size)
    length, shorter = np.ones(len(keys), np.int8), np.zeros(len(keys), np.int32)
    length[ROOT] = 0
    for n in range(2, order + 1):
        places = np.flatnonzero(nodes[n] >= 0)
        length[nodes[n, places]], shorter[nodes[n, places]] = n, nodes[n - 1, places + 1]
    counts = np.bincount(shorter, minlength=len(keys))
    # Nothing precedes the longest n-grams or those that open a sentence, so they keep their plain counts.
    counts = np.where(counts > 0, counts, np.bincount(nodes[nodes > ROOT], minlength=len(keys)))
    counts[START + 1] = 0

    first_child = np.searchsorted(parent, np.arange(len(keys) + 1))
    probability, backoff = np.full(len(keys), 1 / (size - 1)), np.ones(len(keys))
    state = np.arange(len(keys), dtype=np.int32)
    for n in range(1, order + 1):
        level = np.flatnonzero(length == n)
        count, context = counts[level], parent[level]
        discount = _discounts(count)[np.minimum(count, 3)]
        total = np.bincount(context, count)[context]
        backoff[context] = np.bincount(context, discount)[context] / total
        probability[level] = (count - discount) / total + backoff[context] * probability[shorter[level]]
        childless = level[first_child[level] == first_child[level + 1]]
        state[childless] = state[shorter[childless]]
    logs = np.log(probability).astype(np.float32), np.log(backoff).astype(np.float32)
    return LanguageModel(first_child.astype(np.int32), word.astype(np.int32), *logs, shorter, state)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D(0) to D(3 or more), where D(k) = k - (k + 1) Y n_{k+1} / n_k and Y = n_1 / (n_1 + 2 n_2)."""
    n, k = np.bincount(np.minimum(counts, 5), minlength=6), np.arange(1, 4)
    if n[1:5].all():
        discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
        if (discounts > 0).all():
            return np.append(0.0, discounts)
    # A small or repetitive text has too few different counts for the estimate.
    return np.array([0.0, PLAIN_DISCOUNT, PLAIN_DISCOUNT, PLAIN_DISCOUNT])
