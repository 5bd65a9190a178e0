"""What the kernels can and cannot update. A step never ignores a part of the model."""

from collections.abc import Collection

import numpy as np
import pytensor.tensor as pt

from pymc_coxmrf.sampling.parameters import Tensor
from pymc_coxmrf.sampling.structure import Structure


def reasons_against(structure: Structure, owned: Collection[str]) -> dict[str, str]:
    """Why the kernels cannot update some of these roles in one step."""
    blocks, obstacles = structure.blocks, structure.obstacles()
    reasons = {
        role: f"{obstacles[blocks[role]]!r} depends on it" for role in owned if blocks[role] in obstacles
    }
    if "W" in blocks and set(owned) != {"h"}:
        return dict.fromkeys(owned, "the model has latent risks") | reasons
    if "h" in owned and structure.inputs("likelihood").get("h", blocks["h"]) is not blocks["h"]:
        reasons.setdefault("h", "it is not the likelihood's baseline")
    if "beta" in owned and structure.point_mass and not structure.linked:
        reasons.setdefault("beta", "its indicators are not sampled")
    moves_beta = "beta" in owned and "beta" not in reasons
    if "gamma" in owned and not (moves_beta and structure.linked):
        if structure.point_mass:
            reasons.setdefault("gamma", "under a point-mass spike it can only move with the slab")
        elif len(owned) > 1:
            reasons.setdefault("gamma", "it can share a step only with the coefficients that it switches")
    if "tau" in owned and not (moves_beta and _is_bounded_spike(structure)):
        reasons.setdefault("tau", "it can only move with coefficients whose slab is fixed above its limit")
    return reasons


def _is_bounded_spike(structure: Structure) -> bool:
    inputs = structure.inputs("beta")
    margin = structure.fixed(
        inputs["slab"] * inputs["slab_widths"].min() - structure.inputs("tau")["tau_limit"]
    )
    return inputs.get("tau") is structure.blocks["tau"] and margin is not None and bool(np.all(margin > 0))


def given_expressions(structure: Structure, owned: Collection[str]) -> dict[str, Tensor]:
    """The expressions that the kernels need in order to update the variables with these roles."""
    blocks = structure.blocks
    given = {name: part for role in owned for name, part in structure.inputs(role).items()}
    if structure.point_mass and "beta" in owned:
        given["gamma"] = blocks["gamma"]
    elif "gamma" in owned and structure.linked:
        given |= structure.inputs("beta") | {"beta": blocks["beta"]}
    if structure.likelihood is not None and set(owned) != {"gamma"}:
        linear = {role: blocks[role] for role in ("beta", "mandatory") if role in owned}
        matrices, others = structure.split_predictor(linear)
        given |= {f"{role}_matrix": matrix for role, matrix in matrices.items()}
        if (
            "beta" in matrices
            and structure.study.has_rows
            and len(structure.fixed(matrices["beta"])) == len(structure.study.patients)
        ):
            given["subject"] = pt.as_tensor(structure.study.subject)
        given["offset"] = sum(others, pt.as_tensor(np.float64(0)))
        given |= {"outcome": structure.outcome, "h": structure.inputs("likelihood")["h"]}
    return {name: value for name, value in given.items() if name not in owned}
