"""The `personal` agent, which learns how one speaker's commands come out of the recogniser.

Read `evidence`, `model`, `trust`, `learner` and `agent`, in that order.
"""
