"""Running a network with feature maps, on onnxruntime. It only ever sees a graph that we wrote."""

from collections.abc import Sequence

import numpy as np

from .graph import Node
from .lowering import lower


class MissingRuntime(ImportError):
    """onnxruntime is not installed."""


class Session:
    def __init__(self, input_width: int, nodes: Sequence[Node]) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise MissingRuntime(
                'networks with convolutions or pooling need onnxruntime: pip install "netgolf[images]"'
            ) from None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            lower(input_width, nodes), options, providers=["CPUExecutionProvider"]
        )

    def predict(self, rows: np.ndarray) -> np.ndarray:
        blocks = (rows[start : start + 16] for start in range(0, max(len(rows), 1), 16))
        return np.concatenate(
            [self._session.run(None, {"rows": np.ascontiguousarray(one, np.float32)})[0] for one in blocks]
        )
