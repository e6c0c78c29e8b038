"""From comparisons of some episodes to an advantage for every one, if they teach anything."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spt.data.comparisons import Comparison
from spt.data.episode import Dataset
from spt.errors import UserError
from spt.model.config import Config
from spt_training.paws.advantage import AdvantageRecipe, Architecture, fit_advantage
from spt_training.paws.holdout import HeldOut, cross_validate
from spt_training.paws.segments import Pairs, Segments

# Small and heavily decayed, since a hundred comparisons are soon learned by heart.
_TRANSFORMER = AdvantageRecipe("transformer", width=32, layers=1, updates=100, rate=3e-3, weight_decay=6.0)
_MLP = AdvantageRecipe("mlp", width=32, updates=100, rate=1e-2, weight_decay=1.0)
_FITS = 4  # whose advantages are averaged
_MOST_UPDATES = 400
_LEVEL = 0.05
_FEWEST = 8  # fewer can hardly reach that level, even if all are predicted
_FEW_ACROSS = 0.25  # of the decided pairs. So few between commands can't carry the test, even if all are predicted
_USUAL_STEPS, _MOST_STEPS = 100, 500
_FIRST_WINS = {"left": 1.0, "right": 0.0, "equal": 0.5}


def segments_of(data: Dataset, config: Config) -> Segments:
    """Each step is a state and the action taken in it, in the policy's terms. Long episodes have frames averaged."""
    space, lengths = config.make_space(), list(map(len, data))
    frames = math.ceil(max(np.median(lengths) / _USUAL_STEPS, max(lengths) / _MOST_STEPS))
    steps = (np.hstack([space.path(e.states), space.encode(e.actions[:, None], e.states)[:, 0]]) for e in data)
    return Segments.of([functional.avg_pool1d(torch.from_numpy(each).T, frames, ceil_mode=True).T for each in steps])


def pairs_of(data: Dataset, comparisons: Sequence[Comparison]) -> Pairs:
    """In an order of their own, so that sorting the file changes nothing."""
    rows = {episode.index: row for row, episode in enumerate(data)}
    judged = sorted((each for each in comparisons if each.verdict in _FIRST_WINS), key=lambda each: each.pair)
    if (decided := sum(each.winner is not None for each in judged)) < _FEWEST:
        raise UserError(
            f"only {decided} of the comparisons name a winner, and it takes {_FEWEST} to tell them from chance. "
            "Compare more pairs: about 100 is usual."
        )
    places = torch.tensor([[rows[each.left], rows[each.right]] for each in judged])
    return Pairs(places, torch.tensor([_FIRST_WINS[each.verdict] for each in judged]))


def rank(
    segments: Segments, pairs: Pairs, groups: Sequence[Sequence[int]], architecture: Architecture, seed: int
) -> tuple[Tensor, HeldOut]:
    """Every episode's advantage, and how well such advantages predict comparisons of episodes that they never saw.

    `groups` has the rows of each task and command. Weights ignore which group is the better, so the test must too.
    """
    recipe = _TRANSFORMER if architecture == "transformer" else _MLP
    recipe = replace(recipe, updates=min(max(recipe.updates, len(pairs) // 4), _MOST_UPDATES))

    def learn(given: Pairs, fit: int = 0) -> Tensor:
        return fit_advantage(segments, given, recipe, seed + fit).score(segments)

    member = torch.zeros(len(segments), dtype=torch.long)
    for number, rows in enumerate(groups):
        member[list(rows)] = number
    decided, across = int(pairs.decided.sum()), int(pairs[pairs.decided].margins(member).count_nonzero())
    mixed = across > _FEW_ACROSS * decided

    def learn_within(given: Pairs) -> Tensor:
        advantages = learn(given)
        return advantages - (torch.bincount(member, advantages) / torch.bincount(member))[member].float()

    held_out = cross_validate(pairs, learn_within if mixed else learn, seed)
    if held_out.p_value > _LEVEL:
        cure = "Compare more pairs, spread over many episodes,"
        if mixed:
            cure = f"{across} pairs mix two commands, and which command won doesn't count. Compare within a command,"
        elif held_out.tested < decided:
            cure = f"They are of only {len(pairs.rows.unique())} episodes. Record more, and compare those too,"
        raise UserError(
            f"these comparisons are no better than chance: of {held_out.tested} held-out ones, {held_out.accuracy:.0%} "
            f"are predicted (p = {held_out.p_value:.2f}, and it takes {_LEVEL}). {cure} "
            "and judge by one thing that shows in the robot's motion. Check that they are of this data set."
        )
    return torch.stack([learn(pairs, fit) for fit in range(_FITS)]).mean(0), held_out
