"""Progress of long work, on standard error and only if that is a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def bar(label: str, total: int | None = None) -> Iterator[Callable[[str, int], None]]:
    """Yields a function that sets the label and how much is done. With no total, the bar only pulses."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda label, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as shown:
        task = shown.add_task(label, total=total)
        yield lambda label, done: shown.update(task, description=label, completed=done)
