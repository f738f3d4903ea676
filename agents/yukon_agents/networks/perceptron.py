"""Linear layers with rectifiers between them, forwards and backwards, for kernels."""

from collections.abc import Sequence
from typing import NamedTuple

from yukon_agents.networks.matrices import (
    add_product,
    add_rows,
    add_to_rows,
    aligned_zeros,
    fill_with_zeros,
    rectify,
    through_rectifier,
)
from yukon_env.compiled import Array, helper

Each = tuple[Array, ...]


class Perceptron(NamedTuple):
    """Weights, and the memory of a pass. A slope is the loss's gradient at a layer's outputs."""

    weights: Each  # (inputs, outputs)
    biases: Each
    transposed: Each
    weight_gradients: Each
    bias_gradients: Each
    values: Each  # (rows, width): the inputs, and then each layer's outputs
    slopes: Each

    @classmethod
    def on(cls, weights: Sequence[Array], gradients: Sequence[Array], rows: int) -> "Perceptron":
        """Both lists hold a matrix and then a bias for each layer."""
        matrices = tuple(weights[::2])
        widths = [len(matrices[0]), *(matrix.shape[1] for matrix in matrices)]
        return cls(
            matrices,
            tuple(weights[1::2]),
            tuple(aligned_zeros(*matrix.T.shape) for matrix in matrices),
            tuple(gradients[::2]),
            tuple(gradients[1::2]),
            tuple(aligned_zeros(rows, width) for width in widths),
            tuple(aligned_zeros(rows, width) for width in widths),
        )

    def transpose(self) -> None:
        """Call this after the weights change, before a backward pass."""
        for matrix, transposed in zip(self.weights, self.transposed, strict=True):
            transposed[:] = matrix.T


@helper
def forward(net: Perceptron, rows: int) -> None:
    """From the first `rows` of `values[0]` to those of `values[-1]`."""
    for layer in range(len(net.weights)):
        outputs = net.values[layer + 1][:rows]
        fill_with_zeros(outputs)
        add_to_rows(outputs, net.biases[layer])
        add_product(net.values[layer][:rows], net.weights[layer], outputs)
        if layer + 1 < len(net.weights):
            rectify(outputs)


@helper
def backward(net: Perceptron, rows: int, to_inputs: bool) -> None:
    """From `slopes[-1]`, add to the gradients. With `to_inputs`, fill in `slopes[0]` too."""
    for layer in range(len(net.weights) - 1, -1, -1):
        inputs, slopes = net.values[layer][:rows], net.slopes[layer + 1][:rows]
        add_product(inputs.T, slopes, net.weight_gradients[layer])
        add_rows(net.bias_gradients[layer], slopes)
        if layer or to_inputs:
            earlier = net.slopes[layer][:rows]
            fill_with_zeros(earlier)
            add_product(slopes, net.transposed[layer], earlier)
            if layer:
                through_rectifier(earlier, inputs, earlier)
