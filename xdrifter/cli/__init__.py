"""The ``xdrifter`` command."""

import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from xdrifter.cli.parser import make_parser
from xdrifter.common import XdrifterWarning
from xdrifter.locations import without_credentials


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    options = make_parser().parse_args(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("always", XdrifterWarning)
        warnings.showwarning = lambda message, *where, **more: _report(
            "warning", message, arguments
        )
        try:
            with _scheduler(getattr(options, "scheduler", None)):
                options.run(options)
        except KeyboardInterrupt:
            return 130
        except (ValueError, TypeError, OSError, ImportError, RuntimeError, MemoryError) as error:
            _report("error", str(error) or type(error).__name__, arguments)
            return 1
        except Exception as error:
            # A fault keeps its traceback, which may quote a URL.
            trace = "".join(traceback.format_exception(error))
            if (cleaned := without_credentials(trace, arguments)) == trace:
                raise
            print(cleaned, end="", file=sys.stderr)
            return 1
    return 0


def _scheduler(address: str | None) -> AbstractContextManager[object]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            "--scheduler needs Dask's cluster client: pip install distributed."
        ) from None
    return Client(address)


def _report(kind: str, message: object, arguments: Sequence[str]) -> None:
    print(f"xdrifter: {kind}:", *without_credentials(message, arguments).split(), file=sys.stderr)
