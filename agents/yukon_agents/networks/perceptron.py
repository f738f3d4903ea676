"""Linear layers with ReLUs between them, forwards and backwards, for kernels."""

from collections.abc import Sequence

import numpy as np

from yukon_agents.networks.matrices import (
    add_product,
    add_rows,
    add_to_rows,
    add_transposed_product,
    aligned_zeros,
    fill_with_zeros,
    relu,
    relu_backward,
)
from yukon_env.compiled import Array, Matrix, Struct, Vector, kernel


class Linear(Struct):
    """One layer's weights, and the memory of a pass, which has a row for each sample."""

    weight: Matrix[np.float32]  # (inputs, outputs)
    bias: Vector[np.float32]
    grad_weight: Matrix[np.float32]
    grad_bias: Vector[np.float32]
    transposed: Matrix[np.float32]
    inputs: Matrix[np.float32]
    outputs: Matrix[np.float32]
    grad_inputs: Matrix[np.float32]
    grad_outputs: Matrix[np.float32]


class Perceptron(Struct):
    """Each layer's outputs are the next one's inputs."""

    layers: tuple[Linear, ...]
    inputs: Matrix[np.float32]
    outputs: Matrix[np.float32]
    grad_inputs: Matrix[np.float32]
    grad_outputs: Matrix[np.float32]

    @classmethod
    def on(cls, weights: Sequence[Array], gradients: Sequence[Array], rows: int) -> "Perceptron":
        """Both lists hold a matrix and then a bias for each layer."""
        widths = [len(weights[0]), *map(len, weights[1::2])]
        values, grads = ([aligned_zeros(rows, width) for width in widths] for _ in range(2))
        layers = tuple(
            Linear(
                weight=weights[2 * n],
                bias=weights[2 * n + 1],
                grad_weight=gradients[2 * n],
                grad_bias=gradients[2 * n + 1],
                transposed=aligned_zeros(widths[n + 1], widths[n]),
                inputs=values[n],
                outputs=values[n + 1],
                grad_inputs=grads[n],
                grad_outputs=grads[n + 1],
            )
            for n in range(len(widths) - 1)
        )
        return cls(layers, values[0], values[-1], grads[0], grads[-1])


@kernel
def forward(net: Perceptron, rows: int) -> None:
    """From the first `rows` of `inputs` to those of `outputs`."""
    for index in range(len(net.layers)):
        layer = net.layers[index]
        outputs = layer.outputs[:rows]
        fill_with_zeros(outputs)
        add_to_rows(outputs, layer.bias)
        add_product(layer.inputs[:rows], layer.weight, outputs)
        if index + 1 < len(net.layers):
            relu(outputs)


@kernel
def backward(net: Perceptron, rows: int, to_inputs: bool) -> None:
    """Add to the gradients, from `grad_outputs`. `to_inputs` also fills in `grad_inputs`."""
    for index in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[index]
        inputs, grad_outputs = layer.inputs[:rows], layer.grad_outputs[:rows]
        add_transposed_product(inputs, grad_outputs, layer.grad_weight)
        add_rows(layer.grad_bias, grad_outputs)
        if index or to_inputs:
            grad_inputs = layer.grad_inputs[:rows]
            fill_with_zeros(grad_inputs)
            add_product(grad_outputs, layer.transposed, grad_inputs)
            if index:
                relu_backward(grad_inputs, inputs, grad_inputs)
