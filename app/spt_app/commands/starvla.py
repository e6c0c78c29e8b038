"""`spt import-starvla`."""

from pathlib import Path
from typing import Annotated

import typer

from spt_app.commands.common import Json, OutFolder, show


def import_starvla(
    run: Annotated[Path, typer.Argument(metavar="FOLDER_OR_PT", help="A QwenOFT run for RoboTwin, or its weights.")],
    out: OutFolder,
    base: Annotated[
        str | None,
        typer.Option(metavar="ID_OR_FOLDER", help="The Qwen3-VL that it began with, for its sizes and tokenizer."),
    ] = None,
    tag: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of several entries in dataset_statistics.json to use.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a checkpoint of a StarVLA policy, to run it or to start Stage A from it."""
    from spt_training.starvla_run import Run

    opened = Run.open(run, tag)
    from spt_training.starvla import import_run

    config = import_run(opened, out, base).config
    show(
        as_json,
        {"out": out, "weights": opened.file, **config.model_dump(include={"cameras", "action_names", "horizon"})},
        f"{out} is {opened.file.name}: {config.horizon} rows of RoboTwin's joints from {', '.join(config.cameras)}.",
        f"It knows no preferences. To teach it some, run `spt train DATASET... --preset paper --backbone {out}`.",
    )
