"""The `sidewatch` command. Its modules hold arguments and printing, and import the rest late."""

import os
import pkgutil
import sys
import warnings
from importlib import import_module

import click

from sidewatch.cli.help import CommandsByTask
from sidewatch.errors import SidewatchError
from sidewatch.processes import sweep_garbage_less_often


@click.group(
    cls=CommandsByTask,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="sidewatch")
def sidewatch() -> None:
    """Watch public posts for drug-safety and disease signals.

    New here? Run `sidewatch demo`. Every command has its own --help.
    """


for _found in pkgutil.iter_modules(__path__):
    for _command in getattr(import_module(f"{__name__}.{_found.name}"), "COMMANDS", ()):
        sidewatch.add_command(_command)


def main() -> None:
    # Work is spread over processes, so numpy's idle threads would only get in their way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sweep_garbage_less_often()
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"
    try:
        sidewatch(prog_name="sidewatch")
    except (SidewatchError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
