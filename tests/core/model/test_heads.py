import pytest
import torch

from spt.model.heads import DiscreteHead


class Scripted(DiscreteHead):
    """Predicts `modes` with a spread of its own for each token, and keeps what it was shown in each round."""

    def __init__(self, spreads, modes=(0.313,)):
        super().__init__(4, 1, 48, torch.ones_like(spreads))
        self.spreads, self.modes, self.shown = spreads, modes, []

    def forward(self, queries, codes, known):
        self.shown.append(known[0].clone())
        bumps = [-0.5 * ((self.centers - mode) / self.spreads[None, ..., None]) ** 2 for mode in self.modes]
        return torch.stack(bumps).logsumexp(0).log_softmax(-1)


def complete(head, known_rows=0, needed=8):
    known = (torch.arange(8) < known_rows)[None, :, None].repeat(1, 1, 2)
    return [each[0] for each in head.complete(None, torch.full((1, 8, 2), -0.9), known, torch.tensor([needed]))]


SPREADS = (0.04 + 0.005 * torch.randperm(16, generator=torch.Generator().manual_seed(0))).view(8, 2)


def test_most_confident_tokens_are_unmasked_first():
    head = Scripted(SPREADS)
    assert complete(head)[1].all()
    assert len(head.shown) == 4
    for known in head.shown[1:]:
        assert SPREADS[known].max() < SPREADS[~known].min()


def test_prefix_is_kept_and_the_rest_lands_between_bins():
    codes, _ = complete(Scripted(SPREADS), known_rows=3)
    assert (codes[:3] == -0.9).all()
    assert codes[3:].flatten().tolist() == pytest.approx([0.313] * 10, abs=0.008)


def test_decoding_stops_when_the_needed_rows_are_whole_and_carries_only_what_is_certain():
    spreads = torch.full((8, 2), 0.1)
    spreads[:3], spreads[6, 1] = 0.004, 0.004
    head = Scripted(spreads)
    _, known = complete(head, needed=3)
    assert len(head.shown) == 1
    assert torch.equal(known, spreads < 0.01)


def test_two_ways_to_act_are_not_averaged():
    codes, _ = complete(Scripted(torch.full((8, 2), 0.05), modes=(-0.6, 0.6)))
    assert (codes.abs() > 0.5).all()
