"""The `spt` command. Each verb imports what it needs only when it runs, so that help comes at once."""

import signal
import sys

import typer

from spt.hardware.faults import Fault
from spt_app.commands import (
    bench,
    calibrate,
    convert,
    data,
    experiments,
    learning,
    machine,
    refine,
    robot,
    running,
    serve,
    starvla,
)

app = typer.Typer(
    help="Teach a robot to do a new task in the style that it is asked for.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    running.demo,
    machine.doctor,
    data.tasks,
    data.collect,
    data.inspect,
    convert.convert,
    learning.train,
    learning.label,
    learning.adapt,
    refine.refine,
    calibrate.calibrate,
    running.film,
    experiments.reproduce,
    robot.run,
    robot.record,
    serve.serve,
):
    app.command()(command)
app.command("import-starvla")(starvla.import_starvla)
app.command("eval")(running.evaluate)
app.add_typer(bench.app, name="bench")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are cleared away
    try:
        app()
    except (ValueError, OSError, Fault) as error:
        from spt.errors import UserError

        if not isinstance(error, UserError | OSError | Fault):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, Fault) else 2)
