"""How options are declared, checked and documented.

A group of options is a TypedDict whose fields are annotated with an `Option`. A function takes the group as
``**options: Unpack[Group]`` under `takes_options`, and the command line makes its flags from the same group.
"""

import functools
import inspect
import textwrap
from argparse import BooleanOptionalAction
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

from pymc_coxmrf.errors import InputError

# Kinds of flag, as keywords for argparse.
COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "action": "extend", "nargs": "+"}
COUNT: dict[str, Any] = {"metavar": "N", "type": int}
SWITCH: dict[str, Any] = {"action": BooleanOptionalAction}
NUMBER: dict[str, Any] = {"metavar": "X", "type": float}


class Option(NamedTuple):
    help: str
    # None if the command line lacks the option, or puts it together from flags of its own.
    flag: dict[str, Any] | None = None
    default: Any = None
    flag_name: str | None = None


def declared(group: Any) -> dict[str, Option]:
    return {name: annotation.__metadata__[0] for name, annotation in group.__annotations__.items()}


def only(group: Any, options: Mapping[str, Any]) -> Any:
    """Those of the options that belong to the group."""
    return {name: value for name, value in options.items() if name in group.__annotations__}


def with_defaults(group: Any, options: Mapping[str, Any]) -> Any:
    """Every option of the group. None stands for the default."""
    return {
        name: option.default if options.get(name) is None else options[name]
        for name, option in declared(group).items()
    }


def takes_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Refuse unknown options, and list the known ones in the signature and the docstring."""
    signature = inspect.signature(function)
    *parameters, keywords = signature.parameters.values()
    (group,) = get_args(keywords.annotation)
    for name, option in declared(group).items():
        default = keywords.empty if name in group.__required_keys__ else option.default
        parameters.append(inspect.Parameter(name, keywords.KEYWORD_ONLY, default=default))
    known = [parameter.name for parameter in parameters]

    @functools.wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        for name in options.keys() - known:
            close = [other for other in known if name in other.split("_")] or get_close_matches(name, known)
            hint = f"Did you mean {close[0]!r}?" if close else f"See help(cm.{function.__name__})."
            raise InputError(f"{function.__name__} has no option {name!r}. {hint}")
        if missing := sorted(group.__required_keys__ - options.keys()):
            raise InputError(f"{function.__name__} needs {' and '.join(f'{name}=' for name in missing)}.")
        return function(*arguments, **options)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    checked.__doc__ = (inspect.getdoc(function) or "").replace(
        "\n\nReturns", f"\n{_entries(group)}\n\nReturns"
    )
    return checked


def _entries(group: Any) -> str:
    indent = " " * 4
    return "\n".join(
        f"{name}\n{textwrap.fill(option.help, 100, initial_indent=indent, subsequent_indent=indent)}"
        for name, option in declared(group).items()
    )
