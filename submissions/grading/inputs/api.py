"""The way in, for tables and images alike."""

from ....engine import Network
from ....tasks import Task
from ..declaration import Declaration
from ..input_pipeline import InputPipeline
from ..output_decoding import OutputDecoder
from . import candidates, selection


def possibilities(
    task: Task, network: Network, declared: Declaration
) -> tuple[list[InputPipeline], list[OutputDecoder]]:
    """The ways to feed the network and to read it that fit what is known. It is not run."""
    if not task.image_shape:
        return candidates.possibilities(task, network, declared)
    from . import pixels

    return pixels.possibilities(task, network, declared)


def find_feed(task: Task, network: Network, declared: Declaration) -> InputPipeline:
    """Of those, the one that does best on the training rows."""
    ways = possibilities(task, network, declared.over_file(network))
    if not task.image_shape:
        return selection.best_pipeline(task, network, *ways)[0]
    from . import pixels

    return pixels.best_pipeline(task, network, *ways, 1)[0]
