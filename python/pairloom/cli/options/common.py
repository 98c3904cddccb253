"""The tools that options are built from, and the options for threads and workers."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pairloom._lazy import futures

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
STDIN = "-"
_REPLACED = "pairloom.replaced"


def combined(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def gathered(name: str, make: Callable[..., object], *keys: str) -> Decorator:
    """Hand the command `make(...)` as `name`, in place of the parameters `keys`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            made = make(**{key: given.pop(key) for key in keys})
            command(**given, **{name: made})

        return run

    return decorate


def check_output_file(context: click.Context, path: Path) -> Path:
    """Checked first, since the work before the writing can take hours."""
    if not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"{path.parent} is not a folder that can be written to")
    if path.is_file():
        context.meta[_REPLACED] = path
    return path


def spare(inputs: Iterable[str]) -> None:
    """Refuse to write the command's output over the text that it reads."""
    output = click.get_current_context().meta.get(_REPLACED)
    if output and any(os.path.exists(name) and output.samefile(name) for name in inputs):
        raise click.UsageError(f"{output} is among the inputs, and would be overwritten")


def output_file(*names: str, **settings: Any) -> Decorator:
    def checked(context: click.Context, _: click.Parameter, name: str | None) -> Path | None:
        if name is not None and name.endswith(("/", os.sep)):
            raise click.BadParameter(f"{name} names a folder: give the name of a file")
        return None if name is None else check_output_file(context, Path(name))

    return click.option(*names, type=click.Path(dir_okay=False), callback=checked, **settings)


def positive(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, type=click.IntRange(min=1), metavar="N", **settings)


threads = positive("--threads", help="The default is $PAIRLOOM_THREADS, or one a core.")
progress = click.option(
    "--progress/--no-progress", default=None, help="The default is bars on a terminal only."
)


dask = click.option("--dask", metavar="ADDRESS", help="Spread the work over this Dask cluster.")


@contextmanager
def dask_executor(address: str | None) -> Iterator[futures.Executor | None]:
    if address is None:
        yield None
        return
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise click.ClickException("--dask needs pairloom's 'dask' extra") from None
    connect: Any = Client
    with connect(address) as client:
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            raise click.ClickException(f"the Dask cluster gave up the job: {error}") from None
