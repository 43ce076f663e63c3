"""The built-in agents, as data. Nothing is imported until an agent is run."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class BuiltIn:
    target: str  # module:Class
    description: str
    params: dict[str, Any] = field(default_factory=dict)
    reference: bool = False  # privileged, so never ranked
    main: bool = True  # its published results are in the default tables


BUILT_IN = {
    "random": BuiltIn("agents.simple:Random", "any option, or ask"),
    "one-best": BuiltIn("agents.simple:OneBest", "the recogniser's best hypothesis among the options"),
    "threshold": BuiltIn("agents.simple:Threshold", "asks until the belief is high enough"),
    "oracle": BuiltIn("agents.simple:Oracle", "thresholds on the exact posterior", reference=True),
}
