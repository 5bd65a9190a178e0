"""The space spanned by the included columns, kept up to date by rank-one changes.

Beside each column lies its dual, the matching row of (XᵀX)⁻¹Xᵀ. A dual's product with a vector is that
column's regression coefficient, and it points along what the column adds to the others.
"""

from typing import NamedTuple

import numpy as np

from pymc_coxmrf._typing import Flags, Floats, Ints
from pymc_coxmrf.sampling.kernels.compiling import inner_loop
from pymc_coxmrf.sampling.kernels.vectors import add_rows, add_scaled, clear, copy_into, dot, dot_rows

# A subset is singular if any of its columns has a larger variance inflation factor.
LARGEST_INFLATION = 1e8


class Span(NamedTuple):
    """The first `size[0]` rows are in use. The mandatory covariates come first."""

    size: Ints
    members: Ints
    columns: Floats
    duals: Floats
    # Left by the last projection.
    coefficients: Floats
    scratch: Floats


def new_span(variables: int, patients: int) -> Span:
    room = min(variables, patients)
    columns, duals = np.zeros((2, room, patients))
    members = np.zeros(room, np.int64)
    return Span(np.zeros(1, np.int64), members, columns, duals, np.zeros(room), np.zeros(patients))


@inner_loop
def project(out: Floats, span: Span, vector: Floats) -> None:
    size = span.size[0]
    dot_rows(span.coefficients, span.duals[:size], vector)
    clear(out)
    add_rows(out, span.coefficients, span.columns[:size])


@inner_loop
def residualise(out: Floats, span: Span, vector: Floats) -> None:
    project(out, span, vector)
    for i in range(len(out)):
        out[i] = vector[i] - out[i]


@inner_loop
def include(span: Span, rows: Floats, j: int) -> bool:
    """Add column j, unless that would make the subset singular."""
    size, new = span.size[0], span.scratch
    residualise(new, span, rows[j])
    length = dot(new, new)
    if size == len(span.members) or not length * LARGEST_INFLATION > dot(rows[j], rows[j]):
        return False
    for a in range(size):
        spread = dot(span.duals[a], span.duals[a]) + span.coefficients[a] ** 2 / length
        if spread * dot(span.columns[a], span.columns[a]) > LARGEST_INFLATION:
            return False
    for a in range(size):
        add_scaled(span.duals[a], -span.coefficients[a] / length, new)
    clear(span.duals[size])
    add_scaled(span.duals[size], 1 / length, new)
    copy_into(span.columns[size], rows[j])
    span.members[size], span.size[0] = j, size + 1
    return True


@inner_loop
def place_of(span: Span, j: int) -> int:
    place = 0
    while span.members[place] != j:
        place += 1
    return place


@inner_loop
def exclude(span: Span, j: int) -> None:
    place, last, leaving = place_of(span, j), span.size[0] - 1, span.scratch
    copy_into(leaving, span.duals[place])
    copy_into(span.duals[place], span.duals[last])
    copy_into(span.columns[place], span.columns[last])
    span.members[place], span.size[0] = span.members[last], last
    length = dot(leaving, leaving)
    for a in range(last):
        add_scaled(span.duals[a], -dot(span.duals[a], leaving) / length, leaving)


@inner_loop
def rebuild(span: Span, rows: Floats, gamma: Flags) -> bool:
    """Start afresh, free of rounding errors. The rows beyond γ's length are the mandatory covariates.

    Returns whether the subset is regular. If not, the features that do not fit are switched off.
    """
    span.size[0], regular = 0, True
    for j in range(len(gamma), len(rows)):
        regular &= include(span, rows, j)
    for j in range(len(gamma)):
        if gamma[j] and not include(span, rows, j):
            gamma[j], regular = 0, False
    return regular


@inner_loop
def regress(out: Floats, span: Span, rows: Floats, gammas: Flags, targets: Floats) -> None:
    """For each γ, the least-squares coefficients of its target. `out` must be zero."""
    for draw in range(len(gammas)):
        rebuild(span, rows, gammas[draw])
        for a in range(span.size[0]):
            out[draw, span.members[a]] = dot(span.duals[a], targets[draw])
