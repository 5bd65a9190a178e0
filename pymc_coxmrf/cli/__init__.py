"""The `coxmrf` command."""

import sys
from collections.abc import Sequence
from importlib import import_module

from pymc_coxmrf.cli.arguments import make_parser
from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.terminal import tolerant_output

_INTERRUPTED = 130


@tolerant_output()
def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        # Imported late, so that help and usage errors do not wait for the scientific libraries.
        import_module(f"pymc_coxmrf.cli.{arguments.command}").run(arguments)
    except (InputError, OSError) as error:
        from pymc_coxmrf.io.wording import CONTROLS

        print(f"coxmrf: {CONTROLS.sub('', ' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("coxmrf: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    start = " Start with report.html." if arguments.command in ("fit", "demo") else ""
    print(f"The results are in {arguments.out}.{start}")
    return 0
