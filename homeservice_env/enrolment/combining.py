"""Several recognisers' logs of the same utterances, as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homeservice_env.enrolment.lists import rank
from homeservice_env.enrolment.takes import Take, Takes
from homeservice_env.errors import InputError
from homeservice_env.seeds import derive_seed
from homeservice_env.translation.combination import tune_log_weights

FLOOR = 1e-6  # the least confidence, so that no recogniser has a veto
NO_CANDIDATE = -1e3
FOLDS = 5


def combine_logs(logs: Sequence[Takes], names: Sequence[str]) -> Takes:
    """A weighted sum of log-confidences. Each take's weights are tuned, by MERT, on other takes."""
    takes, places = _match(logs, names)
    shape = len(takes), len(logs), logs[0].hypotheses.shape[1]
    hypotheses, confidences = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.float32)
    for index, (log, own) in enumerate(zip(logs, places, strict=True)):
        hypotheses[own, index], confidences[own, index] = log.hypotheses, log.confidences
    candidates = np.sort(np.where(confidences > 0, hypotheses, -1).reshape(len(takes), -1), axis=1)
    candidates[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = -1
    features = np.zeros((*candidates.shape, len(logs)), dtype=np.float32)
    for place in range(shape[2]):
        features += (candidates[:, :, None] == hypotheses[:, None, :, place]) * confidences[:, None, :, place]
    features = np.where(candidates[..., None] < 0, NO_CANDIDATE, np.log(features + FLOOR))
    right = candidates == np.array([take.spoken for take in takes])[:, None]
    spoken = np.where(right.any(axis=1), right.argmax(axis=1), -1)
    folds = np.array([derive_seed(take.speaker.lower(), take.group) % FOLDS for take in takes])
    weights = np.array(
        [tune_log_weights(features[folds != fold], spoken[folds != fold], fold) for fold in range(FOLDS)]
    )
    rows, columns = np.nonzero(candidates >= 0)
    scores = (features[rows, columns] * weights[folds[rows]]).sum(axis=1)
    combined = Takes.from_values(
        takes, *rank(rows, candidates[rows, columns], scores, len(takes))[:2], "combined"
    )

    notes = [note for log in logs for note in log.notes]
    for name, log, weight in zip(names, logs, weights.mean(axis=0), strict=True):
        lacking = f"; it lacks {len(takes) - len(log.takes)} takes, which the others decide" * (
            len(log.takes) < len(takes)
        )
        notes.append(f"{name}: accuracy {log.accuracy():.1%} alone, weight {weight:.2f}{lacking}.")
    return replace(
        combined, notes=[*notes, f"Combined: accuracy {combined.accuracy():.1%}, on held-out takes."]
    )


def _match(logs: Sequence[Takes], names: Sequence[str]) -> tuple[list[Take], list[list[int]]]:
    """All the takes in a fixed order, and where each log's are among them."""
    known: dict[tuple[str, str, str], Take] = {}
    spellings: dict[str, str] = {}
    keys = [[(take.speaker.lower(), take.level, take.group) for take in log.takes] for log in logs]
    for log, own, name in zip(logs, keys, names, strict=True):
        if known and known.keys().isdisjoint(own):
            raise InputError(
                f"{name} shares no speaker, asr and utterance with {names[0]}. Logs are combined "
                "utterance by utterance. For other speakers or another ASR level, put the rows in one file."
            )
        for key, take in zip(own, log.takes, strict=True):
            take = take._replace(speaker=spellings.setdefault(key[0], take.speaker))
            if known.setdefault(key, take).spoken != take.spoken:
                raise InputError(f"{name} and an earlier log disagree on what was spoken in {take.group!r}.")
    order = {key: row for row, key in enumerate(sorted(known))}
    return [known[key] for key in order], [[order[key] for key in own] for own in keys]
