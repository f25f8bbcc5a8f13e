"""Write small convolutional networks with both of PyTorch's exporters, and PyTorch's own answers for them.

    pip install torch==2.13.0 onnx onnxscript && python make_torch.py [NAME...]

A network is NAME.dynamo.onnx and NAME.script.onnx. `torch.jsonl` has a line for each, not from netgolf:

    files         that hold it
    shape, dtype  of one image, which `images` makes
    outputs       for four such images
    parameters    sum(p.numel())
    folded        how many of those fold into a neighbouring layer, by the arithmetic beside each network
    flops         from torch.utils.flop_counter
"""

import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

HERE = Path(__file__).parent
Conv, Norm, ReLU, Seq = nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.Sequential


def images(shape, dtype="float32"):
    pixels = np.random.RandomState(0).randint(0, 256, (4, *shape))
    return (pixels if dtype == "uint8" else pixels / 64 - 2).astype(dtype)


class Do(nn.Module):
    """`forward(x, *parts)`, where the parts are modules, parameters or plain tensors."""

    def __init__(self, forward, *parts):
        super().__init__()
        self.function, self.count = forward, len(parts)
        for index, part in enumerate(parts):
            plain = not isinstance(part, nn.Module | nn.Parameter)
            (self.register_buffer if plain else self.__setattr__)(f"p{index}", part)

    def forward(self, x):
        return self.function(x, *(getattr(self, f"p{index}") for index in range(self.count)))


@dataclass
class Case:
    shape: tuple
    layers: list
    folded: int = 0
    batch: int | None = 1
    """None leaves it open."""
    opset: int | None = 17
    """For the TorchScript exporter. None where that can't write it."""
    dtype: str = "float32"
    side_file: bool = False
    fold: bool = True
    """Whether the exporters are left to fold BatchNorm and constants."""


def block(inputs, outputs, kernel=3, **options):
    """Its BatchNorm's 2 numbers for each channel become 1 bias, so `outputs` of them fold away."""
    return Seq(Conv(inputs, outputs, kernel, bias=False, **options), Norm(outputs), ReLU())


def head(channels):
    return Seq(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 3))


def dense(inputs):
    return Seq(nn.Flatten(), nn.Linear(inputs, 3))


def residual(inputs, outputs, stride=1, shortcut=None, after=None):
    first = block(inputs, outputs, padding=1, stride=stride)
    branch = Seq(first, block(outputs, outputs, padding=1)[:2], after or nn.Identity())
    return Do(lambda x, f, s: functional.relu(f(x) + s(x)), branch, shortcut or nn.Identity())


def excite_by_linear(channels):
    def forward(x, pool, gate):
        b, c, _, _ = x.size()
        return x * gate(pool(x).view(b, c)).view(b, c, 1, 1).expand_as(x)

    gate = Seq(nn.Linear(channels, 2), ReLU(), nn.Linear(2, channels), nn.Sigmoid())
    return Do(forward, nn.AdaptiveAvgPool2d(1), gate)


def excite_by_conv(channels, inner, outer):
    gate = Seq(Conv(channels, 2, 1), inner, Conv(2, channels, 1), outer)
    return Do(lambda x, g: g(x.mean((2, 3), keepdim=True)) * x, gate)


def shuffle(x, groups=2):
    b, c, h, w = x.size()
    return x.view(b, groups, c // groups, h, w).transpose(1, 2).contiguous().view(b, -1, h, w)


def shuffle_unit(x, branch):
    left, right = x.chunk(2, dim=1)
    return shuffle(torch.cat((left, branch(right)), 1))


def side_by_side(x, *branches):
    return torch.cat([branch(x) for branch in branches], 1)


def convnext(x, depthwise, mix, gamma):
    return x + (gamma * mix(depthwise(x).permute(0, 2, 3, 1))).permute(0, 3, 1, 2)


def spatial_gate(x, conv):
    return x * conv(torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True)[0]], 1)).sigmoid()


def coordinate_gate(x, shared, for_rows, for_columns):
    rows, columns = x.mean(3, keepdim=True), x.mean(2, keepdim=True).permute(0, 1, 3, 2)
    rows, columns = shared(torch.cat([rows, columns], 2)).relu().split(x.shape[2:], 2)
    return x * for_rows(rows).sigmoid() * for_columns(columns.permute(0, 1, 3, 2)).sigmoid()


def neighbour_gate(x, conv):
    means = functional.adaptive_avg_pool2d(x, 1).squeeze(-1).transpose(-1, -2)
    return x * conv(means).transpose(-1, -2).unsqueeze(-1).sigmoid().expand_as(x)


def channel_layer_norm(x, gain, shift):
    mean = x.mean(1, keepdim=True)
    variance = (x - mean).pow(2).mean(1, keepdim=True)
    return gain[:, None, None] * ((x - mean) / torch.sqrt(variance + 1e-6)) + shift[:, None, None]


def learnt(*shape):
    return nn.Parameter(torch.rand(shape) + 0.5)


def cases():
    grey, colour, pool = (1, 13, 11), (3, 11, 9), nn.MaxPool2d(2)
    mean, std = torch.tensor([[0.49, 0.48, 0.45], [0.25, 0.24, 0.26]]).view(2, 1, 3, 1, 1)
    log_softmax = Do(lambda x: functional.log_softmax(x.view(-1, 3), dim=-1))
    return {
        "lenet": Case(
            (1, 16, 16),
            [
                *(Conv(1, 3, 5, padding=2), nn.Tanh(), nn.AvgPool2d(2), Conv(3, 4, 5), nn.Tanh()),
                *(nn.AvgPool2d(2), Do(lambda x: x.view(-1, 16)), nn.Linear(16, 6), nn.Tanh(), dense(6)),
            ],
            opset=9,
            batch=64,
        ),
        "tutorial": Case(
            grey,
            [
                *(Conv(1, 3, 3), ReLU(), Conv(3, 4, 3), ReLU(), pool, nn.Dropout(0.25), nn.Flatten()),
                *(nn.Linear(48, 5), ReLU(), nn.Dropout(), nn.Linear(5, 3), nn.LogSoftmax(1)),
            ],
            side_file=True,
        ),
        "no_dense_layer": Case(
            grey,
            [block(1, 4), nn.Dropout2d(), pool, block(4, 5), nn.AvgPool2d(2), Conv(5, 3, 1), log_softmax],
            folded=4 + 5,
            batch=None,
        ),
        "norm_after_relu": Case(
            grey,
            [
                *(Conv(1, 4, 3, bias=False), ReLU(), Norm(4), Conv(4, 3, 1, bias=False), pool),
                *(Conv(3, 5, 3, padding=1, bias=False), ReLU(), Norm(5), Conv(5, 3, 3, padding=1)),
                *(nn.AdaptiveAvgPool2d(1), log_softmax),
            ],
            folded=(2 * 4 - 3) + 5,  # the first leaves 3 biases, and the second's shifts stop at the padding
            batch=2,
        ),
        "norm_after_bias": Case(
            colour,
            [Conv(3, 4, 3), Norm(4), ReLU(), Do(lambda x: x.view(x.size(0), -1)), nn.Linear(252, 3)],
            folded=2 * 4,
            batch=None,
            opset=11,
        ),
        "norm_left_unfolded": Case(
            colour, [block(3, 4), block(4, 5, padding=1), head(5)], folded=4 + 5, fold=False, batch=None
        ),
        "resnet": Case(
            (3, 8, 8),
            [
                *(block(3, 3, padding=1), residual(3, 3), residual(3, 4, 2, block(3, 4, 1, stride=2)[:2])),
                Do(lambda x: functional.avg_pool2d(x, 4).view(x.size(0), -1)),
                nn.Linear(4, 3),
            ],
            folded=3 + 2 * 3 + 3 * 4,
            batch=None,
            side_file=True,
        ),
        "resnet_option_a": Case(
            colour,
            [
                block(3, 2, padding=1),
                residual(
                    2,
                    4,
                    2,
                    Do(lambda x: functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 1, 1), "constant", 0)),
                ),
                head(4),
            ],
            folded=2 + 2 * 4,
            opset=11,
        ),
        "resnet_zeros_joined": Case(
            (3, 8, 6),
            [
                Conv(3, 2, 3, padding=1),
                residual(2, 4, 2, Seq(nn.AvgPool2d(1, 2), Do(lambda x: torch.cat((x, x.mul(0)), 1)))),
                head(4),
            ],
            folded=2 * 4,
        ),
        "preactivation": Case(
            colour,
            [
                Conv(3, 4, 3, padding=1),
                Do(lambda x, f: x + f(x), Seq(Norm(4), ReLU(), Conv(4, 4, 3, padding=1, bias=False))),
                *(Norm(4), ReLU(), head(4)),
            ],
            batch=5,
        ),
        "excite_by_linear": Case(
            colour,
            [Conv(3, 4, 3), residual(4, 4, after=excite_by_linear(4)), head(4)],
            folded=2 * 4,
            batch=None,
        ),
        "excite_by_linear_one_image": Case(colour, [Conv(3, 4, 3), excite_by_linear(4), head(4)], opset=13),
        "mobilenet_v1": Case(
            colour, [block(3, 4, stride=2), block(4, 4, padding=1, groups=4), block(4, 6, 1), head(6)], 14
        ),
        "mobilenet_v2": Case(
            colour,
            [
                Conv(3, 3, 3),
                Do(
                    lambda x, f: x + f(x),
                    Seq(Conv(3, 6, 1), nn.ReLU6(), Conv(6, 6, 3, 1, 1, groups=6), nn.ReLU6(), Conv(6, 3, 1)),
                ),
                *(Do(lambda x: x.mean([2, 3])), nn.Linear(3, 3)),
            ],
            opset=10,
        ),
        "mobilenet_v3": Case(
            colour,
            [Conv(3, 4, 3), nn.Hardswish(), excite_by_conv(4, ReLU(), nn.Hardsigmoid()), head(4)],
            opset=13,
            batch=3,
        ),
        "efficientnet": Case(
            colour,
            [Conv(3, 4, 3, 2), nn.SiLU(), excite_by_conv(4, nn.SiLU(), nn.Sigmoid()), head(4)],
            batch=None,
        ),
        "shufflenet": Case(
            colour,
            [Conv(3, 6, 3), Do(shuffle_unit, block(3, 3, padding=1)), Conv(6, 4, 1, groups=2), head(4)],
            folded=3,
            batch=None,
        ),
        "shuffle_one_image": Case(
            colour, [Conv(3, 6, 3, groups=3), ReLU(), Do(shuffle), Conv(6, 4, 3, groups=2), head(4)], opset=11
        ),
        "inception": Case(
            colour,
            [
                Do(
                    side_by_side,
                    Conv(3, 2, 1),
                    Seq(Conv(3, 2, (1, 5), padding=(0, 2)), ReLU(), Conv(2, 3, (5, 1), padding=(2, 0))),
                    Seq(nn.MaxPool2d(3, 1, 1), Conv(3, 1, 1)),
                ),
                *(ReLU(), head(6)),
            ],
        ),
        "densenet": Case(
            colour,
            [
                Conv(3, 2, 3),
                Do(side_by_side, nn.Identity(), Seq(Norm(2), ReLU(), Conv(2, 2, 3, padding=1))),
                Do(side_by_side, nn.Identity(), Seq(Norm(4), ReLU(), Conv(4, 2, 3, padding=1))),
                *(nn.AvgPool2d(2), head(6)),
            ],
            batch=2,
        ),
        "dilated": Case(
            (2, 15, 13),
            [Conv(2, 4, (3, 2), (2, 1), (1, 2), (2, 3)), nn.LeakyReLU(), nn.MaxPool2d(2, 1, 0, 2), head(4)],
        ),
        "same_padding": Case(
            grey, [Conv(1, 3, (4, 2), padding="same"), nn.ELU(), Conv(3, 2, 3, padding="valid"), dense(198)]
        ),
        "depth_multiplier": Case(colour, [Conv(3, 6, (2, 3), groups=3), nn.Mish(), Conv(6, 2, 1), head(2)]),
        "ceil_mode": Case(
            (1, 14, 11),
            [Conv(1, 2, 1), nn.MaxPool2d(3, 2, ceil_mode=True), nn.AvgPool2d(2, ceil_mode=True), dense(24)],
        ),
        "padded_averages": Case(
            (1, 12, 9),
            [
                *(Conv(1, 2, 1), nn.AvgPool2d(3, 1, 1, count_include_pad=False), ReLU()),
                *(nn.AvgPool2d(3, 2, 1, ceil_mode=True), nn.MaxPool2d(2, 2, 1, ceil_mode=True), dense(24)),
            ],
            opset=19,
        ),
        "padded_averages_old": Case(grey, [Conv(1, 2, 3), nn.AvgPool2d(3, 2, 1), dense(60)], opset=9),
        "adaptive_pooling": Case(
            (1, 14, 10), [Conv(1, 2, 3), nn.AdaptiveMaxPool2d((6, 4)), nn.AdaptiveAvgPool2d(2), dense(8)]
        ),
        "two_global_pools": Case(
            colour,
            [Conv(3, 4, 3), Do(side_by_side, nn.AdaptiveMaxPool2d(1), nn.AdaptiveAvgPool2d(1)), dense(8)],
            batch=None,
        ),
        "amax": Case(colour, [Conv(3, 3, 3), Do(lambda x: x.amax((-2, -1))), nn.Softmax(1)], opset=18),
        "mean_of_flattened": Case(
            colour, [Conv(3, 4, 3), ReLU(), Do(lambda x: x.flatten(2).mean(-1)), dense(4)], batch=None
        ),
        "mean_axis_by_axis": Case(colour, [Conv(3, 4, 3), ReLU(), Do(lambda x: x.mean(3).mean(2)), dense(4)]),
        "squeezed": Case(
            grey,
            [Conv(1, 3, 3), ReLU(), nn.AdaptiveAvgPool2d(1), Do(lambda x: x.squeeze()), nn.LogSoftmax(-1)],
        ),
        "squeezed_by_axis": Case(
            grey, [Conv(1, 3, (13, 11)), Do(lambda x: x.squeeze(-1).squeeze(-1))], batch=None
        ),
        "squeezed_after_padding": Case(  # the TorchScript exporter writes each squeeze as an If
            grey,
            [nn.ZeroPad2d(1), Conv(1, 3, (15, 13)), Do(lambda x: x.squeeze(3).squeeze(2))],
            batch=None,
        ),
        "group_norm": Case(
            colour,
            [Conv(3, 6, 3), nn.GroupNorm(2, 6), ReLU(), Conv(6, 4, 3), nn.GroupNorm(1, 4), ReLU(), head(4)],
            batch=None,
        ),
        "instance_norm": Case(colour, [Conv(3, 4, 3), nn.InstanceNorm2d(4, affine=True), ReLU(), head(4)]),
        "layer_norm": Case((1, 7, 6), [Conv(1, 3, 3), nn.LayerNorm([3, 5, 4]), ReLU(), head(3)], batch=2),
        "layer_norm_spelt_out": Case(
            grey,
            [Conv(1, 3, 3), nn.LayerNorm([3, 11, 9], elementwise_affine=False), ReLU(), head(3)],
            opset=11,
        ),
        "channel_layer_norm": Case(
            colour, [Conv(3, 4, 3), Do(channel_layer_norm, learnt(4), learnt(4)), ReLU(), head(4)]
        ),
        "convnext": Case(
            (3, 12, 10),
            [
                Conv(3, 4, 2, 2),
                Do(
                    convnext,
                    Conv(4, 4, 3, padding=1, groups=4),
                    Seq(nn.LayerNorm(4), nn.Linear(4, 6), nn.GELU(), nn.Linear(6, 4)),
                    learnt(4),
                ),
                head(4),
            ],
            folded=2 * 4 + 4,  # LayerNorm's scale and shift, and gamma
            batch=None,
        ),
        "gelu": Case(grey, [Conv(1, 3, 3), nn.GELU(), Conv(3, 4, 3), nn.GELU("tanh"), head(4)], opset=14),
        "prelu": Case(
            grey, [Conv(1, 3, 3), nn.PReLU(3), Conv(3, 4, 3), nn.PReLU(), head(4)], folded=1, batch=2
        ),
        "padding_modes": Case(
            (1, 6, 5),
            [
                *(
                    Conv(1, 2, 3, padding=1, padding_mode="reflect"),
                    ReLU(),
                    nn.ReplicationPad2d((1, 0, 2, 1)),
                ),
                *(Conv(2, 2, 3), ReLU(), nn.ZeroPad2d((0, 1, 1, 0)), Conv(2, 2, 3), dense(36)),
            ],
            batch=None,
        ),
        "circular_padding": Case((1, 6, 5), [Conv(1, 2, 3, padding=1, padding_mode="circular"), dense(60)]),
        "crops": Case(
            colour,
            [
                Do(lambda x: x[:, :, 1:-2, 2:]),
                Conv(3, 2, 3),
                Do(lambda x: functional.pad(x, (-1, 0, 0, -2))),
                dense(32),
            ],
        ),
        "standardised_inside": Case(
            colour, [Do(lambda x, m, s: (x - m) / s, mean, std), Conv(3, 4, 3, padding=1), ReLU(), head(4)]
        ),
        "bytes_channels_last": Case(
            (11, 9, 3),
            [Do(lambda x: x.permute(0, 3, 1, 2).float() / 255), Conv(3, 4, 3), ReLU(), pool, dense(48)],
            dtype="uint8",
            batch=None,
        ),
        "flat_input": Case((99,), [Do(lambda x: x.view(-1, 1, 11, 9)), Conv(1, 2, 3), pool, dense(24)]),
        "no_channel_axis": Case(
            (11, 9), [Do(lambda x: x.unsqueeze(1)), Conv(1, 2, 3), pool, dense(24)], batch=None
        ),
        "grey_repeated": Case(grey, [Do(lambda x: x.repeat(1, 3, 1, 1)), Conv(3, 2, 3), ReLU(), head(2)]),
        "conv1d": Case(
            (2, 21),
            [
                *(nn.Conv1d(2, 4, 5, 2, 2, bias=False), nn.BatchNorm1d(4), ReLU(), nn.MaxPool1d(2)),
                *(nn.Conv1d(4, 4, 2, dilation=2, groups=2), ReLU(), nn.AvgPool1d(2, 1), dense(8)),
            ],
            folded=4,
            batch=None,
        ),
        "conv1d_global": Case((2, 21), [nn.Conv1d(2, 4, 3), ReLU(), nn.AdaptiveAvgPool1d(1), dense(4)]),
        "spatial_gate": Case(colour, [Conv(3, 4, 3), Do(spatial_gate, Conv(2, 1, 3, padding=1)), head(4)]),
        "norm_in_the_head": Case(
            grey,
            [Conv(1, 2, 3, 2), ReLU(), dense(60), nn.BatchNorm1d(3), ReLU(), nn.Linear(3, 3)],
            folded=2 * 3,
            batch=2,
        ),
        "space_to_depth": Case((1, 8, 6), [nn.PixelUnshuffle(2), Conv(4, 3, 3), ReLU(), head(3)]),
        "uneven_adaptive_pooling": Case(
            colour, [Conv(3, 2, 3), nn.AdaptiveAvgPool2d((4, 3)), dense(24)], opset=None, batch=None
        ),
        "adaptive_pooling_upwards": Case(
            colour, [Conv(3, 2, 3), nn.MaxPool2d(7), nn.AdaptiveAvgPool2d(3), dense(18)], opset=None
        ),
        "upsampled": Case(grey, [Conv(1, 4, 3), nn.Upsample(scale_factor=2), Conv(4, 2, 3), ReLU(), head(2)]),
        "resized": Case(
            colour, [nn.Upsample((16, 7), mode="bilinear"), Conv(3, 2, 3), ReLU(), head(2)], batch=None
        ),
        "pixel_shuffle": Case(grey, [Conv(1, 4, 3), nn.PixelShuffle(2), Conv(1, 2, 3), ReLU(), head(2)]),
        "coordinate_gate": Case(
            colour, [Conv(3, 4, 3), Do(coordinate_gate, Conv(4, 2, 1), Conv(2, 4, 1), Conv(2, 4, 1)), head(4)]
        ),
        "neighbour_gate": Case(
            colour, [Conv(3, 4, 3), Do(neighbour_gate, nn.Conv1d(1, 1, 3, padding=1)), head(4)], batch=None
        ),
        "linear_across_pixels": Case(
            colour, [Conv(3, 4, 3), nn.Flatten(2), nn.Linear(63, 2), ReLU(), dense(8)]
        ),
        "pooling_first": Case(grey, [nn.AvgPool2d(2), dense(30)]),
    }


def trained(layers):
    """With no two tensors alike, as after training."""
    model = Seq(*layers).eval()
    for name, values in model.state_dict().items():
        if name.endswith("running_var") or (name.endswith("weight") and values.ndim == 1):
            values.uniform_(0.5, 1.5)
        elif name.endswith(("running_mean", "bias")):
            values.normal_(0, 0.3)
        elif name.endswith("weight"):
            values.normal_(0, (2 / values[0].numel()) ** 0.5)
    return model


def export(model, case, path, dynamo):
    example = torch.zeros(case.batch or 2, *case.shape, dtype=getattr(torch, case.dtype))
    if dynamo:
        options = {"external_data": case.side_file, "optimize": case.fold, "verbose": False}
        options["dynamic_shapes"] = None if case.batch else ({0: "rows"},)
    else:
        options = {"opset_version": case.opset, "do_constant_folding": case.fold}
        options["dynamic_axes"] = None if case.batch else {"x": {0: "rows"}}
    torch.onnx.export(model, (example,), path, input_names=["x"], dynamo=dynamo, **options)
    saved = onnx.load(path, load_external_data=False)
    graph = saved.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, which are most of the file
    path.write_bytes(saved.SerializeToString())


def main(names):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    index = HERE / "torch.jsonl"
    known = map(json.loads, index.read_text().splitlines() if names else [])
    answers = {answer["files"][0].partition(".")[0]: answer for answer in known}
    for name, case in cases().items():
        if names and name not in names:
            continue
        torch.manual_seed(0)
        model, given = trained(case.layers), torch.from_numpy(images(case.shape, case.dtype))
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            outputs = torch.stack([model(one[None]).ravel() for one in given])
        answers[name] = {
            "files": (files := [f"{name}.script.onnx"] * bool(case.opset) + [f"{name}.dynamo.onnx"]),
            "shape": case.shape,
            "dtype": case.dtype,
            "parameters": sum(p.numel() for p in model.parameters()),
            "folded": case.folded,
            "flops": counter.get_total_flops() // len(given),
            "outputs": outputs.double().round(decimals=6).tolist(),
        }
        for file in files:
            export(model, case, HERE / file, dynamo=".dynamo." in file)
    index.write_text("".join(json.dumps(answer) + "\n" for answer in answers.values()))


if __name__ == "__main__":
    main(sys.argv[1:])
