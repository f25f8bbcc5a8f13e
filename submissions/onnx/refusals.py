"""The reasons for refusing a file that more than one module gives."""

from collections.abc import Sequence

from ..errors import UnreadableModel

USE_DENSE = "build the model from Dense (Linear) layers, convolutions, pooling and the usual activations"
KINDS = {
    ("Quantize", "Dequantize", "QLinear", "Integer", "NBits"): (
        "it is quantised ({}): export the float32 model from before quantisation"
    ),
    ("ConvTranspose", "DeformConv"): (
        f"it uses the operator {{}}, and only ordinary convolutions are supported: {USE_DENSE}"
    ),
    ("LSTM", "GRU", "RNN"): f"it uses the operator {{}}, and recurrent layers are not supported: {USE_DENSE}",
    ("SVM",): (
        "it uses the operator {}, so it is not a neural network: train one, such as MLPClassifier, "
        "or for a linear kernel use LinearSVC"
    ),
    ("TreeEnsemble",): (
        "it uses the operator {}, so it is not a neural network: train one, such as MLPClassifier"
    ),
    ("Attention",): f"it uses the operator {{}}, and attention is not supported: {USE_DENSE}",
    ("Pool", "LRN"): f"it uses the operator {{}}, which is not supported: {USE_DENSE}",
    ("If", "Loop", "Scan"): (
        "it uses the operator {}, and branches and loops are not supported: export a model without them"
    ),
    ("Random", "Bernoulli", "Multinomial"): (
        "it draws random numbers ({}): export it in evaluation mode, with model.eval()"
    ),
}
"""Parts of operators' names, and what to say of them. The more telling come first."""


class BadNode(ValueError):
    """A node that breaks its operator's rules. Whoever catches this adds which node it was."""


class MixesRows(Exception):
    """A node whose result for one row depends on the other rows, or on how many there are."""


def damaged(cause: str) -> UnreadableModel:
    return UnreadableModel(f"it is not a valid ONNX model ({cause}): export it again")


def rounds(dtype: object) -> UnreadableModel:
    return UnreadableModel(
        f"it casts its data to {dtype}, which rounds it: keep it all in float32, and output the scores"
    )


def too_large(most: int, things: str) -> UnreadableModel:
    return UnreadableModel(f"it has more than the limit of {most:,} {things}: hand in a smaller network")


def unsupported(operators: Sequence[str]) -> UnreadableModel:
    """Names the operator that says most about the model, rather than a helper that comes before it."""
    for parts, message in KINDS.items():
        for operator in operators:
            if any(part in operator for part in parts):
                return UnreadableModel(message.format(operator))
    return UnreadableModel(f"it uses the operator {operators[0]}, which is not supported: {USE_DENSE}")
