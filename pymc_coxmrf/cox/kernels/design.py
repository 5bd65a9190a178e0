"""The model's columns, and their products with vectors that have one number for each row of follow-up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymc_coxmrf._typing import Floats, Singles
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.vectors import add_rows, add_scaled, clear, copy_into, dot, dot_rows


class Design(NamedTuple):
    """Matrices have one row per variable. The features are by patient, and all else by row of follow-up."""

    features: Floats
    # Each row's patient; empty if the rows are the patients.
    subject: NDArray[np.uint32]
    covariates: Floats
    offset: Floats
    # Products with the basis take most of a fit's time, and are bound by memory. Rounding it to single
    # precision changes the background's share of the predictor by a part in ten million.
    basis: Singles
    by_row: Singles
    by_coordinate: Singles


@inner_loop
def add_column(out: Floats, scale: float, design: Design, j: int) -> None:
    if j >= len(design.features):
        add_scaled(out, scale, design.covariates[j - len(design.features)])
    elif not len(design.subject):
        add_scaled(out, scale, design.features[j])
    else:
        for i in range(len(out)):
            out[i] += scale * design.features[j, design.subject[i]]


@inner_loop
def dot_column(design: Design, j: int, vector: Floats) -> float:
    if j >= len(design.features):
        return dot(design.covariates[j - len(design.features)], vector)
    if not len(design.subject):
        return dot(design.features[j], vector)
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * design.features[j, design.subject[i]]
    return total


@inner_loop
def add_basis(out: Floats, scale: float, design: Design, coordinates: Floats) -> None:
    """out += scale · coordinates @ basis, over as many of its vectors as there are coordinates."""
    if len(coordinates):
        copy_into(design.by_coordinate, coordinates)
        clear(design.by_row)
        add_rows(design.by_row, design.by_coordinate, design.basis[: len(coordinates)])
        add_scaled(out, scale, design.by_row)


@inner_loop
def dot_basis(out: Floats | Singles, design: Design, vector: Floats) -> None:
    """out = basis @ vector, over as many of its vectors as `out` has room for."""
    if len(out):
        copy_into(design.by_row, vector)
        dot_rows(out, design.basis[: len(out)], design.by_row)
