"""What pages show of a task on images."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from ..tasks import Task

SAMPLES, MAX_CLASSES = 8, 50
LONGEST_SIDE = 96


def image_data(task: Task, guarded: bool) -> dict[str, Any]:
    """From the training images alone. If `guarded`, none of them is shown."""
    order = task.sample("train", len(task.rows["train"]))
    labels, classes = task.targets("train")[order], []
    for number in () if guarded else np.unique(labels)[:MAX_CLASSES].astype(int).tolist():
        own = order[labels == number]
        pictures = list(map(_data_url, task.images("train", own[:SAMPLES])))
        classes.append(
            {
                "number": number,
                "name": task.target.categories[number],
                "count": len(own),
                "pictures": pictures,
            }
        )
    return {
        "samples": classes,
        "all_shown": len(classes) == len(np.unique(labels)),
        "statistics": task.channel_statistics,
    }


def _data_url(pixels: np.ndarray) -> str:
    """With two channels the first is shown, and with four the first three."""
    image, file = Image.fromarray(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0]), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
