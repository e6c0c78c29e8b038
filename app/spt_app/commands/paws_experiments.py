"""The part of `spt reproduce` that runs the PAWS paper's experiments."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spt_app.commands.common import require_extras, show, table


def compare_methods(
    name: str,
    out: Path,
    task: str | None,
    seeds: range,
    episodes: int | None,
    demonstrations: int | None,
    steps: int | None,
    tuning: bool,
    as_json: bool,
) -> None:
    require_extras("paws")
    from spt.files import claim, write_text
    from spt_app.experiments.paws import study
    from spt_app.experiments.paws.report import Report

    usual = study.BENCHMARKS[name]
    benchmark = replace(
        usual,
        tasks=_tasks(usual.tasks, task),
        rollouts=episodes or usual.rollouts,
        demonstrations=demonstrations or usual.demonstrations,
        updates=steps or usual.updates,
    )
    claim(out, {"reproduce": [name, benchmark.rollouts, benchmark.demonstrations, benchmark.updates]})
    report = Report(benchmark, list(study.run(benchmark, out, seeds, tuning)), tuning)
    path = out / f"{name}{f'-{benchmark.tasks[0]}' if task else ''}{'-tuning' if tuning else ''}.json"
    results = report.to_json()
    write_text(path, json.dumps({"version": 1, **results}, indent=1))
    note = f"{'Success in %' if benchmark.has_goal else 'Returns'}, ± a 95% interval over runs. Also in {path}."
    show(as_json, results, table(*report.table()), note)


def teach_experts(out: Path, task: str | None, steps: int | None, seed: int, as_json: bool) -> None:
    require_extras("paws")
    from spt.files import claim
    from spt_app.experiments.paws import locomotion, teach

    tasks, steps = _tasks(locomotion.TASKS, task), steps or teach.STEPS
    claim(out, {"reproduce": ["paws-experts", steps, seed]})
    rows = [row for each in tasks for row in teach.teach(out, each, steps, seed)]
    lines = ((row["task"], row["steps"], f"{row['return']:.0f}") for row in rows)
    show(as_json, {"rows": rows}, table(("task", "steps", "return"), lines))


def _tasks(known: Sequence[str], asked: str | None) -> Sequence[str]:
    """Also in the spellings of the benchmarks' own manuals, such as `door-open-v3` and `hopper`."""
    import re

    from spt.errors import UserError

    def plain(name: str) -> str:
        return re.sub(r"-v\d$|[-_\s]", "", name.strip().lower())

    if found := [name for name in known if asked is None or plain(name) == plain(asked)]:
        return found
    raise UserError(f'unknown task "{asked}". This experiment has {", ".join(known)}.')
