import random
from collections import Counter

import pytest

from spt_app.console.pairs import Candidate, next_pair, pairs_left


@pytest.mark.parametrize("seed", range(5))
def test_every_pair_of_one_task_and_command_is_offered_exactly_once(seed):
    chance, seen = random.Random(seed), []
    candidates = {
        index: Candidate((chance.choice("ab"), chance.choice("xy"))) for index in chance.sample(range(99), 16)
    }
    total = pairs_left(candidates, [])
    while pair := next_pair(candidates, seen):
        seen.append(pair)
        assert pairs_left(candidates, seen) == total - len(seen)
    alike = [(a, b) for a in candidates for b in candidates if a < b and candidates[a] == candidates[b]]
    assert sorted(tuple(sorted(pair)) for pair in seen) == sorted(alike)


def test_the_first_verdicts_cover_every_episode_on_its_own_layout_and_on_either_side():
    candidates, seen = {index: Candidate(("", ""), str(index // 2)) for index in range(100)}, []
    for _ in range(50):
        seen.append(next_pair(candidates, seen))
    assert sorted(map(sorted, seen)) == [[index, index + 1] for index in range(0, 100, 2)]
    assert min(Counter(left < right for left, right in seen).values()) > 12
