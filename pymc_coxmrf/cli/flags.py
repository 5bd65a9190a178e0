"""Flags made from the declared options, and the options read back from them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from pymc_coxmrf.options.declaring import declared


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_flags(parser: ArgumentParser, title: str, *groups: Any) -> Any:
    """A section of the help, with a flag for each option that has one."""
    section = parser.add_argument_group(title)
    for group in groups:
        for name, option in declared(group).items():
            if option.flag is not None:
                needed = name in group.__required_keys__
                spelling = flag(option.flag_name or name)
                section.add_argument(spelling, dest=name, required=needed, help=option.help, **option.flag)
    return section


def given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def given_options(arguments: Namespace, group: Any) -> dict[str, Any]:
    return given(arguments, [name for name, option in declared(group).items() if option.flag is not None])
