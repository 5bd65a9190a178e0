"""Numbers as the report and the plots print them."""

import math

_FEWEST_DIGITS, _MOST_DIGITS = 3, 8


def number(value: float, digits: int = _FEWEST_DIGITS) -> str:
    """So many significant digits."""
    if math.isnan(value):
        return "–"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if 10 ** (digits - 1) <= abs(rounded) < 1e7 else f"{value:#.{digits}g}"


def probability(value: float) -> str:
    """Never 0 or 1, which a finite sample cannot show."""
    if math.isnan(value):
        return "–"
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def ratio_digits(lower: float, upper: float) -> int:
    """Enough to tell an interval's ends apart: per day of age, three digits give 1.00 (1.00–1.00)."""
    if not 0 < upper - lower < 0.01 * upper:
        return _FEWEST_DIGITS
    return min(2 - math.floor(math.log10((upper - lower) / upper)), _MOST_DIGITS)


def ratio(middle: float, lower: float, upper: float) -> str:
    if math.isnan(middle):
        return "–"
    digits = ratio_digits(lower, upper)
    return f"{number(middle, digits)} ({number(lower, digits)}–{number(upper, digits)})"
