"""The recognizer's loss, and the price of its open gates."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from spt.model.config import RHYTHM_FEATURES
from spt.model.network import Recognizer, grades
from spt_training.corpus import ClipBatch

_GRADE_WEIGHT = 2.0
# An input must lower the loss by this much to stay. What only refines the answer, as the gripper does by marking
# where a carry begins, misleads on a task that uses it differently; and pictures differ most between tasks.
_GATE_COST, _PICTURE_COST = 0.1, 0.5
_RHYTHM_SURCHARGE = 0.1  # a wide berth also changes a task's rhythm, but in each task differently
# Pictures are first shown once acting has taught the backbone to see, and judged once it has had time to use them.
_SHOWN_FROM, _JUDGED_FROM = 0.2, 0.35
_DECIDED = 0.03  # a gate this near to shut or open


@dataclass(frozen=True)
class Quiz:
    """Some of a step's questions."""

    clips: ClipBatch
    axis: str
    answers: Tensor  # (questions, answers): the right share of each
    blends: Tensor | None  # (questions, clips): weights that sum to 1
    progress: float  # the share of training that is done
    gate_noise: Tensor | None  # (questions, path features)
    shown: Tensor  # (questions): the half that keeps its pictures while their gate is undecided
    contrast: Tensor  # (questions): weights that give that half's mean less the other's
    weight: float  # of each question in the step's mean


def recognition_loss(recognizer: Recognizer, quiz: Quiz) -> tuple[Tensor, Tensor]:
    """The loss, and what the gates add to it.

    Scaling the pictures' tokens changes little until they vanish, so no gradient says what they are worth. Instead,
    while their gate is undecided, half of the questions go without them, and the difference in loss moves the gate.
    """
    gate, gates = recognizer.picture_gate(quiz.axis), recognizer.path_gates(quiz.axis)
    price = _GATE_COST * gates.sum() + recognizer.rhythm * _RHYTHM_SURCHARGE * gates[-RHYTHM_FEATURES:].sum()
    share = quiz.weight * len(quiz.answers)
    if quiz.progress < _SHOWN_FROM:
        return share * _losses(recognizer, quiz, torch.zeros_like(quiz.contrast)).mean(), share * price
    if not (recognizer.training and _DECIDED < gate.item() < 1 - _DECIDED):
        return share * _losses(recognizer, quiz, None).mean(), share * price
    losses, price = _losses(recognizer, quiz, quiz.shown.float()), share * price
    if quiz.progress >= _JUDGED_FROM:
        price = price + gate * (share * _PICTURE_COST + (quiz.contrast * losses.detach()).sum())
    return share * losses.mean(), price


def _losses(recognizer: Recognizer, quiz: Quiz, sight: Tensor | None) -> Tensor:
    logits = recognizer.answer(quiz.axis, quiz.clips.frames, quiz.clips.paths, quiz.blends, sight, quiz.gate_noise)
    if recognizer.grades(quiz.axis):
        return _GRADE_WEIGHT * (grades(logits) - quiz.answers).square().sum(dim=1)
    return nn.functional.cross_entropy(logits, quiz.answers, reduction="none")
