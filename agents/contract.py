"""The shape of a plug-in. A plug-in need not import or inherit from anything here."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import NamedTuple, Protocol

import numpy as np

from homeservice_env.errors import InputError


class Agent(Protocol):
    """Made as `Agent(task, seed, **parameters)`. All but `act` is optional:

    observation = "belief"                    or "nbest"
    def learn(self, env, dialogues)           called once, with an ordinary Gymnasium environment
    def reset(self)                           called before each test dialogue, or each batch of them
    def act_batch(self, observations, dialogues)    many rows at once, with their dialogues' indices
    def learn_from(self, steps)               in live use, with each dialogue's `Step`s
    """

    def act(self, observation: np.ndarray) -> int:
        """The policy as it stands. It neither explores nor changes what training depends on."""


class Step(NamedTuple):
    """A choice of an option, and whether it was the one that the user meant, if that is known."""

    observation: np.ndarray
    action: int
    right: bool | None


class BatchAgent(ABC):
    """A base for agents that write their policy once, as `act_batch`."""

    observation = "belief"

    @abstractmethod
    def act_batch(self, observations: np.ndarray, dialogues: np.ndarray) -> np.ndarray:
        """An action for each row. `dialogues` holds the indices of the dialogues still running."""

    def act(self, observation: np.ndarray) -> int:
        return int(self.act_batch(np.asarray(observation)[None], np.zeros(1, dtype=np.int64))[0])


def acts_in_batches(agent: object) -> bool:
    """Whether `act_batch` is the policy. A subclass that overrides `act` alone means that `act` is."""
    for ancestor in type(agent).__mro__:
        if "act_batch" in vars(ancestor) or "act" in vars(ancestor):
            return "act_batch" in vars(ancestor)
    return False


def check_ranges(agent: object, **ranges: tuple[float, float]) -> None:
    """Refuse parameters outside their (least, most). A range of ints asks for a whole number."""
    for name, (least, most) in ranges.items():
        value, whole = getattr(agent, name), isinstance(least, int)
        if not isinstance(value, Integral if whole else Real) or not least <= value <= most:  # type: ignore[operator]
            raise InputError(
                f"{name} must be a {'whole ' * whole}number from {least:g} to {most:g}, not {value!r}."
            )
