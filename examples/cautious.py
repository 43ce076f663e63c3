"""A fixed policy in a few lines. It imports nothing.

homeservice run examples/cautious.py:Cautious --set confidence=0.7 --out results
"""


class Cautious:
    def __init__(self, task, seed, confidence=0.8):
        self.ask, self.confidence = task.ask, confidence

    def act(self, observation):
        belief = observation[: self.ask]
        return int(belief.argmax()) if belief.max() > self.confidence else self.ask
