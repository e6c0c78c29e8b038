"""`spt reproduce`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from spt_app.commands import paws_experiments
from spt_app.commands.common import Json, OutFolder, Seed, Steps, require_extras, require_simulator, show, table

_NAMES = """transfer: SPT and Naive FT on each axis. ablation: the paper's controls. two-axes: two styles at once.
abstention: demonstrations in neither style. unseen: a combination that none shows. continuous: a number for a style.
delay: four ways to run a slow policy. paws-metaworld, paws-locomotion: PAWS against its baselines.
paws-experts: the demonstrators of paws-locomotion. paws-refine: `spt refine` on rough set-downs."""


def reproduce(
    name: Annotated[
        Literal[
            "transfer",
            "ablation",
            "two-axes",
            "abstention",
            "unseen",
            "continuous",
            "delay",
            "paws-metaworld",
            "paws-locomotion",
            "paws-experts",
            "paws-refine",
        ],
        typer.Argument(help=_NAMES),
    ],
    out: OutFolder,
    task: Annotated[
        str | None, typer.Option(help="A target, or an axis. By default, each of the experiment's.")
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="Counted from --seed. By default 3 for transfer and PAWS, else 1."),
    ] = None,
    episodes: Annotated[int | None, typer.Option(min=1, max=10_000, help="Rollouts for each command.")] = None,
    demonstrations: Annotated[
        int | None,
        typer.Option(
            min=4, max=10_000, help="Of a target, by default 100. A source of named values gets twice as many."
        ),
    ] = None,
    steps: Steps = None,
    tune: Annotated[bool, typer.Option("--tune", help="PAWS: try every candidate setting of each method.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run an experiment. Experiments can share a DIR, and what it already holds is not run again."""
    from spt.errors import UserError

    counted = range(seed, seed + (seeds or (3 if name.startswith(("transfer", "paws")) else 1)))
    if name in ("paws-metaworld", "paws-locomotion"):
        paws_experiments.compare_methods(name, out, task, counted, episodes, demonstrations, steps, tune, as_json)
        return
    if tune:
        raise UserError(f"{name} has no settings to tune. Leave out --tune.")
    if name == "paws-experts":
        if seeds or episodes or demonstrations:
            raise UserError(
                "paws-experts trains one policy a task. Leave out --seeds, --episodes and --demonstrations."
            )
        paws_experiments.teach_experts(out, task, steps, seed, as_json)
        return
    require_extras("train", "sim", "report")
    if name == "delay":
        if demonstrations or steps:
            raise UserError("delay starts from a bundled checkpoint. Leave out --demonstrations and --steps.")
        _delay(out, task, counted, episodes or 50, as_json)
        return
    if name == "paws-refine":
        _refine(out, task, counted, demonstrations or 100, episodes or 100, steps, as_json)
        return
    from spt.files import claim, staged, write_text
    from spt_app.experiments.catalogue import EXPERIMENTS, suites_for

    experiment, demonstrations = EXPERIMENTS[name], demonstrations or 100
    suites = suites_for(experiment, task)
    claim(out, {"reproduce": [demonstrations, steps]})
    require_simulator()
    from spt_app.experiments import abstention, paper
    from spt_app.experiments.study import Sizes

    job = out, suites, counted, Sizes(demonstrations, episodes or experiment.episodes, steps)
    stem = f"{name}-{suites[0].target.name}" if task else name
    # Written anew as each part ends, so that an interrupted run leaves the results of what did run.
    for results in abstention.run(*job) if name == "abstention" else paper.run(experiment, *job):
        write_text(out / f"{stem}.json", json.dumps({"version": 1, **results.to_json()}, indent=1))
        with staged(out / f"{stem}.svg") as draft:
            draft.write_bytes(results.plot())
    note = f"In brackets: 95% intervals. Also in {out / stem}.json and .svg."
    show(as_json, results.to_json(), table(results.headings(), results.cells()), note)


def _delay(out: Path, task: str | None, seeds: range, episodes: int, as_json: bool) -> None:
    from spt.files import claim
    from spt_sim.task import load_task

    tasks = [load_task(each) for each in ([task] if task else ["push_bowl", "pick_from_belt"])]
    claim(out, {"reproduce": ["delay", episodes]})
    require_simulator()
    from spt_app.experiments import delay

    rows = delay.run(out, tasks, seeds, episodes)
    show(as_json, {"rows": [row.to_json() for row in rows]}, table(delay.HEADINGS, (row.cells() for row in rows)))


def _refine(
    out: Path, task: str | None, seeds: range, demonstrations: int, episodes: int, steps: int | None, as_json: bool
) -> None:
    from spt.files import claim, write_text
    from spt_app.experiments.catalogue import rough_suite

    suite = rough_suite(task or "set_down_mug")
    claim(out, {"reproduce": [demonstrations, steps]})
    require_simulator()
    from spt_app.experiments import refinement
    from spt_app.experiments.study import Sizes, Study

    rows = refinement.run([Study(out, suite, seed, Sizes(demonstrations, episodes, steps)) for seed in seeds])
    results, path = {"rows": [row.to_json(rows[0]) for row in rows]}, out / f"paws-refine-{suite.target.name}.json"
    write_text(path, json.dumps({"version": 1, **results}, indent=1))
    drawn = table(refinement.HEADINGS, (row.cells(rows[0]) for row in rows))
    show(as_json, results, drawn, f"In brackets: 95% intervals. Also in {path}.")
