"""The record that a run leaves of itself."""

from typing import NotRequired, TypedDict

WORKER_KILLED = "A process that was running a chain was killed, most often for lack of memory. Try cores=1."


class RunSettings(TypedDict):
    """How some draws were made: all that is needed to continue them. Format 1 lacks the last three."""

    seed: int
    tune: int
    sweeps: int
    planned_draws: int
    segments: int
    fingerprint: list[float]
    interrupted: bool
    chains: NotRequired[int]
    worker_killed: NotRequired[bool]
    # Until it converges, the run may grow to so many sweeps in each chain. 0 if its draws were given.
    most_sweeps: NotRequired[int]
