"""Which two episodes to compare next."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    group: tuple[str, str]  # the instruction and the command
    layout: str = ""


def _lot(*numbers: int) -> int:
    """Chance that a reload does not change."""
    return zlib.crc32(repr(numbers).encode()) * 2654435761 % 2**32


def next_pair(candidates: Mapping[int, Candidate], seen: Iterable[tuple[int, int]]) -> tuple[int, int] | None:
    """Left and right. The least compared episodes come first, so that few verdicts cover them all.

    Of equally fresh partners, one on the same layout is best, since only the motion differs then.
    """
    known = {frozenset(pair) for pair in seen}
    counts = Counter(index for pair in known for index in pair)
    groups: dict[tuple[str, str], list[int]] = {}
    for index, candidate in candidates.items():
        groups.setdefault(candidate.group, []).append(index)
    for first in sorted(candidates, key=lambda index: (counts[index], _lot(index, counts[index]))):
        own = candidates[first]
        if free := [other for other in groups[own.group] if other != first and {first, other} not in known]:
            second = min(free, key=lambda x: (counts[x], candidates[x].layout != own.layout, _lot(first, x)))
            return (first, second) if _lot(first, second) >> 31 else (second, first)
    return None


def pairs_left(candidates: Mapping[int, Candidate], seen: Iterable[tuple[int, int]]) -> int:
    sizes = Counter(candidate.group for candidate in candidates.values())
    known = {
        frozenset((a, b)) for a, b in seen if {a, b} <= candidates.keys() and candidates[a].group == candidates[b].group
    }
    return sum(size * (size - 1) // 2 for size in sizes.values()) - len(known)
