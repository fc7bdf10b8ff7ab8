"""The `frbjl` command."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module

import typer

from frbjl.errors import FrbjlError, InputError
from frbjl.interrupts import interruptible
from frbjl_cli.repeats import Command

INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 50_000
PANELS = {
    "Find an equation": ["search", "fit", "discover", "init"],
    "Use an equation": [
        "classify",
        "evaluate",
        "plot",
        "export",
        "report",
        "candidates",
        "redshift",
    ],
    "The paper, step by step": [
        "select",
        "correlate",
        "perturb",
        "groups",
        "powerlaw",
        "mixture",
        "census",
        "reproduce",
    ],
    "Installation": ["setup"],
}

app = typer.Typer(
    help="Find a short, dimensionally sound equation that separates classes of observations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for panel, names in PANELS.items():
    for name in names:
        module = import_module(f"frbjl_cli.commands.{name}")
        app.command(name, cls=Command, rich_help_panel=panel)(getattr(module, name))


def main() -> None:
    """Run the command. A failure that frbjl can explain is one line, with status 2 or 1."""
    # Imports make many objects and no garbage. Searching them for it would take half a second.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signals: list[int] = []
    try:
        with interruptible() as signals:
            app()
    except (FrbjlError, OSError) as error:
        print(f"frbjl: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
    except (SystemExit, KeyboardInterrupt) as stop:
        if not signals and getattr(stop, "code", INTERRUPTED) != INTERRUPTED:
            raise
        # JAX may still be compiling on another thread, and would crash a normal shutdown.
        import_module("frbjl.runtime.pool").close()
        sys.stdout.flush()
        os._exit(128 + (signals[0] if signals else signal.SIGINT))
