"""`spt reproduce paws-refine`: comparisons of mixed demonstrations make a policy set its object down more gently."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spt.arrays import Floats
from spt.data.comparisons import COMPARISONS_FILE, Comparison, Verdict, read_comparisons, write_comparisons
from spt_app import stages
from spt_app.experiments.comparison import prepare
from spt_app.experiments.methods import checkpoint
from spt_app.experiments.study import Study
from spt_app.scores import Scores
from spt_sim.collect import rehearse, schedule
from spt_sim.evaluate import Rollout, Setting
from spt_sim.workers import run_all
from spt_training.refining.update import Settings, refine
from spt_training.run import read_summary

HEADINGS = ("method", "n", "success", "following", "fall (cm)", "of that before")
COMPARISONS, _TIES, _WRONG = 100, 0.25, 0.1

_BEFORE = "spt"
_EFFECTIVE_SHARES = {"uniform": 1.0, "paws-transformer": None}  # the control trains as long, with equal weights
_RESAMPLES = 5000


def script_comparisons(falls_m: Sequence[float], commands: Sequence[object], seed: int) -> list[Comparison]:
    """Random pairs of one command. The closest are ties, and of the rest some, at random, go to the rougher."""
    rng = np.random.default_rng(seed)
    drawn = rng.integers(len(falls_m), size=(100 * COMPARISONS, 2)).tolist()
    alike = {frozenset((a, b)): (a, b) for a, b in drawn if a != b and commands[a] == commands[b]}
    pairs = np.array([*alike.values()][:COMPARISONS], dtype=int).reshape(-1, 2)
    leads_m = np.diff(np.array(falls_m)[pairs])[:, 0]
    ties, decided = np.split(np.argsort(np.abs(leads_m)), [round(_TIES * len(pairs))])
    left_wins = leads_m > 0
    left_wins[rng.permutation(decided)[: round(_WRONG * len(pairs))]] ^= True
    verdicts: list[Verdict] = ["equal" if n in ties else "left" if won else "right" for n, won in enumerate(left_wins)]
    return [Comparison(left, right, verdict) for (left, right), verdict in zip(pairs.tolist(), verdicts, strict=True)]


@dataclass
class Row:
    task: str
    method: str
    layouts: list[list[Rollout]] = field(default_factory=list)  # each with a rollout of every command
    runs: list[dict[str, Any]] = field(default_factory=list)  # what refining reported, for each seed

    @property
    def scores(self) -> Scores:
        return Scores.of([rollout for layout in self.layouts for rollout in layout])

    def _means(self) -> Floats:
        """(3, 1 + resamples): fall, success and following; as measured, then on layouts drawn alike for every row."""

        def sums(rollouts: list[Rollout]) -> list[list[float]]:
            falls_m = [each.outcome.statistics["fall_m"] for each in rollouts if "fall_m" in each.outcome.statistics]
            parts = falls_m, [each.outcome.success for each in rollouts], [each.followed for each in rollouts]
            return [[sum(part), len(part)] for part in parts]

        count = len(self.layouts)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        totals, counts = np.array(list(map(sums, self.layouts))).T @ np.vstack([np.ones(count), draws]).T
        return np.asarray(totals / np.where(counts, counts, np.nan))

    def to_json(self, before: "Row") -> dict[str, Any]:
        now, then = self._means(), before._means()
        figures = {
            "fall_m": now[0],
            "fall_ratio": now[0] / np.where(then[0], then[0], np.nan),
            "success_change": now[1] - then[1],
            "following_change": now[2] - then[2],
        }
        known = {name: values for name, values in figures.items() if np.isfinite(values[0])}
        scores: dict[str, Any] = self.scores.to_json()
        scores["intervals"] |= {name: np.nanquantile(each[1:], [0.025, 0.975]).tolist() for name, each in known.items()}
        return {
            "task": self.task,
            "method": self.method,
            "comparisons": self.runs[0]["comparisons"] if self.runs else 0,
            **dict.fromkeys(figures),
            **{name: float(values[0]) for name, values in known.items()},
            "released": sum("fall_m" in each.outcome.statistics for layout in self.layouts for each in layout),
            **scores,
            "runs": self.runs,
        }

    def cells(self, before: "Row") -> list[object]:
        found = self.to_json(before)

        def shown(name: str, unit: float) -> str:
            if found[name] is None:
                return "-"
            return "{:.2f} ({:.2f}-{:.2f})".format(*np.multiply([found[name], *found["intervals"][name]], unit))

        return [self.method, *self.scores.cells()[:3], shown("fall_m", 100), shown("fall_ratio", 1)]


def _comparisons(study: Study) -> list[Comparison]:
    """The judge watches the demonstrations being made again, since nothing on disk says how rough they were."""
    path = study.folder / COMPARISONS_FILE
    if not path.exists():
        jobs = schedule(study.task, study.sizes.demonstrations, study.seed)
        falls_m = [outcome.statistics["fall_m"] for outcome in run_all(rehearse, jobs, "Judging")]
        write_comparisons(path, script_comparisons(falls_m, [command for _, command, _ in jobs], study.seed))
    return read_comparisons(path, [episode.index for episode in study.target])


def run(studies: Sequence[Study]) -> list[Row]:
    """The first row is the policy before refining."""
    prepare(studies, ["default"])
    rows = [Row(studies[0].task.name, method) for method in (_BEFORE, *_EFFECTIVE_SHARES)]
    for study in studies:
        before, judged = checkpoint(study, _BEFORE), _comparisons(study)
        labels, commands = study.own_labels("default"), len(study.task.commands())
        for row in rows:
            policy = before
            if row.method != _BEFORE:
                settings = Settings(_EFFECTIVE_SHARES[row.method], steps=study.sizes.steps, seed=study.seed)
                policy = refine(before, study.target, judged, study.folder / row.method, settings, labels=labels)
                row.runs.append({name: value for name, value in read_summary(policy).items() if name != "history"})
            path = study.folder / f"{row.method}-{study.sizes.episodes}.json"
            done = stages.rollouts(path, Setting(policy.folder, study.task, study.seed), study.sizes.episodes)
            row.layouts += [done[first : first + commands] for first in range(0, len(done), commands)]
    return rows
