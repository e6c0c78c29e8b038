"""Which command each episode answers, and which episodes are fit to imitate."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from spt.control.trips import OutOfTime
from spt.data.episode import Dataset
from spt.data.labels import Label
from spt.data.rollouts import ROLLOUTS_FILE, read_rollouts
from spt.errors import UserError
from spt.preference import Axes, parse_preference
from spt_training.corpus import Example

_VERDICTS = {"": True, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TIME_LIMIT = OutOfTime.template.partition("{")[0]  # an ordinary way for a rollout to end
_RARE = 3  # an instruction of fewer episodes is taken for another wording, not for another task


def asked_of(rollouts: Dataset, axes: Axes) -> list[Label] | None:
    """None for demonstrations."""
    if (rows := read_rollouts(rollouts)) is None:
        return None
    labels, path = [], rollouts.path / ROLLOUTS_FILE
    for episode in rollouts:
        if episode.index not in rows:
            raise UserError(f"{path} has no row for episode {episode.index}. Add one with what it was asked.")
        try:
            preference = parse_preference(rows[episode.index]["preference"], axes)
        except UserError as error:
            raise UserError(f"{path}, episode {episode.index}: {error}") from None
        labels += [Label(episode.index, axis, value) for axis, value in preference.items()]
    return labels


def failures(rollouts: Dataset) -> set[int]:
    """The episodes that are known to have missed their task or their command, or that a fault cut short unjudged."""
    failed = set()
    for episode, row in (read_rollouts(rollouts) or {}).items():
        if (stopped := row.get("stopped")) and not row.get("success") and not stopped.startswith(_TIME_LIMIT):
            failed.add(episode)
        for column in ("success", "followed"):
            if (cell := row.get(column, "").casefold()) not in _VERDICTS:
                raise UserError(
                    f'{rollouts.path / ROLLOUTS_FILE}, episode {episode}: {column} is "{row[column]}". '
                    "Write true or false, or leave the cell empty."
                )
            if not _VERDICTS[cell]:
                failed.add(episode)
    return failed


def groups(examples: Sequence[Example], axes: Axes, failed: set[int]) -> list[list[int]]:
    """The examples to imitate, for each task and command. Numbers that lie close count as one command.

    Failures are left out, unless they are most of their group: a policy that seldom succeeds can still do better.
    """
    uses, members = Counter(example.episode.instruction for example in examples), defaultdict(list)
    for row, example in enumerate(examples):
        task = example.episode.instruction if uses[example.episode.instruction] >= _RARE else None
        command = frozenset((name, round(axes[name].place(value))) for name, value in example.preference.items())
        members[task, command].append(row)
    kept = []
    for rows in members.values():
        sound = [row for row in rows if examples[row].episode.index not in failed]
        kept.append(sound if 2 * len(sound) >= len(rows) else rows)
    return kept
