"""The names that a task file may list under `limits.activations` and `limits.layers`."""

LAYERS = "dense", "convolution", "pooling", "normalisation", "merge", "slice"
ONLY_IF_LISTED = "sin", "cos", "sign", "trunc"
"""Periodic and step functions, with which the digits of one weight can hold a table of answers."""
SYNONYMS = {
    "abs": "absolute",
    "capped_srelu": "srelu",
    "exp": "exponential",
    "gelu_tanh": "gelu",
    "hard_swish": "hard_silu",
    "prelu": "leaky_relu",
    "swish": "silu",
}
ACTIVATIONS = (
    *("linear", "relu", "leaky_relu", "relu6", "rectifier", "clip", "srelu", "elu", "selu", "celu", "gelu"),
    *("silu", "hard_silu", "mish", "softplus", "squareplus", "sparse_plus", "softsign", "tanh", "hard_tanh"),
    *("sigmoid", "hard_sigmoid", "sparse_sigmoid", "log_sigmoid", "softmax", "log_softmax", "sparsemax"),
    *("hard_shrink", "soft_shrink", "tanh_shrink", "exponential", "log", "erf", "power", "sqrt"),
    *("absolute", "reciprocal", *ONLY_IF_LISTED, *SYNONYMS),
)
"""The engine's, which this folder can't import. A test holds the two lists together."""
