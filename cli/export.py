"""netgolf export"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from .models import ONLY_RANKS, FedAs, using
from .options import Force, Json, ModelFile
from .output import checking_arguments, say, say_json


def export(
    file: ModelFile,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .c, which gets a header too, .py or .onnx.")],
    task: FedAs = None,
    int8: Annotated[
        bool, Option("--int8", help="C in integers alone. It takes 16 bits if 8 lose too much. Needs --task.")
    ] = False,
    int16: Annotated[bool, Option("--int16", help="The same, with 16 bits in any case.")] = False,
    raw: Annotated[
        bool, Option("--raw", help="ONNX that takes each column by name, with its words.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a model as C, Python or ONNX that fills and encodes its own columns, and runs without netgolf."""
    with using(file):
        from ..common.text import listed
        from ..submissions.codegen.api import export_model, files_for
        from ..submissions.codegen.calibration import bound_in_words
        from ..tasks import load_task

        bits: Literal[8, 16] | None = 16 if int16 else 8 if int8 else None
        with checking_arguments():
            files_for(out, bits=bits, raw=raw, has_task=bool(task))
        given = load_task(task) if task else None
        result = export_model(file, out, task=given, bits=bits, raw=raw, replace=force)
    if result.pipeline.guessed:
        say(f"Guessed on the training rows: {result.pipeline}.", aside=True)
    if result.only_ranks:
        say(ONLY_RANKS, aside=True)
    if whole := result.quantised:
        bound = bound_in_words(whole.metric)
        if whole.fixed.precision.bits != bits:
            say(f"8 bits can't be trusted to keep it within {bound}, so it takes 16.", aside=True)
        if not whole.keeps_bound:
            remedy = "try --int16" if whole.fixed.precision.bits == 8 else "export it in floats"
            say(f"On the {whole.part} rows it loses more than {bound}: {remedy}.", aside=True)
    if as_json:
        return say_json(result.to_json())
    taker = f"{result.function}()" if result.function else "It"
    names = listed((one.name for one in result.program.inputs), 30)
    say(f"Wrote {' and '.join(map(str, result.files))}.", f"{taker} takes {names}.")
    if whole:
        metric = whole.metric
        say(
            f"Its weights have {whole.fixed.precision.bits} bits, and its constants take "
            f"{result.constant_bytes:,} bytes. The header has each input's scale.",
            f"On the {whole.part} rows: {metric.title} {metric.show(whole.score)} in integers, "
            f"{metric.show(whole.float_score)} in floats, and {metric.show(whole.baseline)} {metric.guess}.",
        )
