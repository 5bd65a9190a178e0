"""The record that a run leaves of itself."""

from typing import TypedDict


class RunSettings(TypedDict):
    """How some draws were made: all that is needed to continue them."""

    seed: int
    tune: int
    sweeps: int
    planned_draws: int
    segments: int
    fingerprint: list[float]
    interrupted: bool
