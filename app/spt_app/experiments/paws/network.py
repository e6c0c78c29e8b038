"""Small perceptrons: in torch to learn, and in NumPy to act, where one observation takes a tenth of the time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from torch import nn

from spt_app.experiments.paws.world import Array


def perceptron(*sizes: int, tanh: bool = False) -> nn.Sequential:
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.Tanh() if tanh else nn.ReLU())]
    return nn.Sequential(*layers[:-1])


@dataclass(frozen=True)
class Actor:
    layers: Sequence[tuple[Array, Array]]  # each a weight (inputs, outputs) and a bias
    tanh: bool = False

    @classmethod
    def of(cls, network: nn.Sequential, mean: Array, scale: Array) -> Self:
        """A copy of a network that reads (observation - mean) / scale, which reads the observation itself."""
        (weight, bias), *rest = (
            (layer.weight.numpy(force=True).T.astype(float), layer.bias.numpy(force=True).astype(float))
            for layer in network
            if isinstance(layer, nn.Linear)
        )
        return cls([(weight / scale[:, None], bias - mean / scale @ weight), *rest], isinstance(network[1], nn.Tanh))

    def __call__(self, observations: Array) -> Array:
        values = observations
        for weight, bias in self.layers[:-1]:
            values = values @ weight + bias
            values = np.tanh(values) if self.tanh else np.maximum(values, 0)
        return values @ self.layers[-1][0] + self.layers[-1][1]
