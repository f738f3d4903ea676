"""Linear layers with ReLUs between them, forwards and backwards, for kernels."""

from collections.abc import Sequence
from typing import NamedTuple

from yukon_agents.networks.matrices import (
    add_product,
    add_rows,
    add_to_rows,
    aligned_zeros,
    fill_with_zeros,
    relu,
    relu_backward,
)
from yukon_env.compiled import Array, helper

Each = tuple[Array, ...]


class Perceptron(NamedTuple):
    """Weights, and the memory of a pass."""

    weights: Each  # (inputs, outputs)
    biases: Each
    transposed: Each
    grad_weights: Each
    grad_biases: Each
    values: Each  # (rows, width): the inputs, and then each layer's outputs
    grad_values: Each  # the gradient of the loss at each of those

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
            relu(outputs)


@helper
def backward(net: Perceptron, rows: int, to_inputs: bool) -> None:
    """Add to the gradients, from `grad_values[-1]`. `to_inputs` also fills `grad_values[0]`."""
    for layer in range(len(net.weights) - 1, -1, -1):
        inputs, grad_outputs = net.values[layer][:rows], net.grad_values[layer + 1][:rows]
        add_product(inputs.T, grad_outputs, net.grad_weights[layer])
        add_rows(net.grad_biases[layer], grad_outputs)
        if layer or to_inputs:
            grad_inputs = net.grad_values[layer][:rows]
            fill_with_zeros(grad_inputs)
            add_product(grad_outputs, net.transposed[layer], grad_inputs)
            if layer:
                relu_backward(grad_inputs, inputs, grad_inputs)
