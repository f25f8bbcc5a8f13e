"""Decoding stored tensors without the onnx package's helpers."""

import subprocess
import sys

import numpy as np
import pytest
from netgolf.submissions.onnx.tensors import TYPES, TensorLoader
from onnx import TensorProto, helper, numpy_helper


@pytest.mark.parametrize("name", TYPES)
def test_each_type_is_decoded_as_onnx_does(name):
    code = TensorProto.DataType.Value(name)
    array = np.array([[0, 1, -2], [100, -7, 3]]).astype(helper.tensor_dtype_to_np_dtype(code))
    for tensor in (
        numpy_helper.from_array(array),
        helper.make_tensor("t", code, (2, 3), array.ravel().tolist()),
    ):
        np.testing.assert_array_equal(TensorLoader(lambda _: None).array(tensor), array, strict=True)


def test_the_reader_imports_no_more_of_onnx_than_its_messages_and_they_are_the_same():
    script = (
        "import sys, netgolf.submissions.onnx; from netgolf.submissions.onnx_messages import ModelProto\n"
        "assert not {'onnx', 'ml_dtypes'} & set(sys.modules)\n"
        "import onnx; assert onnx.ModelProto is ModelProto"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
