"""Opening a zip that can't be trusted, and naming one that is not a .keras file."""

import io
import re
import stat
import zipfile

from ..errors import UnreadableModel, quoted
from ..formats import CONFIG, FORMATS, METADATA, ONE_FILE, READABLE_SUFFIXES, WEIGHTS
from ..limits import MAX_CONFIG_BYTES, MAX_FILE_BYTES
from ..memory import reserve
from .refusals import SAVE_AGAIN, WEIGHTS_ONLY

MAX_MEMBERS = 10_000
OTHER_ZIPS = {
    **{one.member: str(one.refusal) for one in FORMATS if one.member},
    r"model\.weights\.(json|npz)": f"its weights are in shards or NumPy's format: {ONE_FILE}",
    r".+/config\.json": f"it is a zipped folder: {ONE_FILE}",
    r"config\.json": f"it holds an architecture, but no weights: {SAVE_AGAIN}",
    r"model\.weights\.h5": WEIGHTS_ONLY,
    f".*({'|'.join(map(re.escape, READABLE_SUFFIXES))})": (
        "it is a zip with a model inside: unpack it, and hand in the model itself"
    ),
}


def unpack(data: bytes) -> dict[str, bytes]:
    """The members that make up a .keras file. Only its metadata may be missing."""
    # zipfile makes an object for every entry of the directory before anything can be asked of it.
    if data.count(b"PK\x01\x02") > MAX_MEMBERS:
        raise UnreadableModel(f"it is a zip of more than the limit of {MAX_MEMBERS:,} files")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {member.filename: member for member in archive.infolist()}
        for member in archive.infolist():
            _check(member, members)
        if CONFIG not in members or WEIGHTS not in members:
            raise UnreadableModel(_what_else(list(members)))
        if (size := sum(member.file_size for member in members.values())) > MAX_FILE_BYTES:
            raise UnreadableModel(f"it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if any(members[name].file_size > MAX_CONFIG_BYTES for name in (CONFIG, METADATA) if name in members):
            raise UnreadableModel(f"its description is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB")
        reserve(size)
        return {
            name: _read(archive, members[name]) for name in (CONFIG, METADATA, WEIGHTS) if name in members
        }


def _check(member: zipfile.ZipInfo, members: dict[str, zipfile.ZipInfo]) -> None:
    path = member.filename.replace("\\", "/")
    for wrong, fault in (
        (re.match(r"/|[A-Za-z]:", path) or ".." in path.split("/"), "leads out of the archive"),
        (stat.S_ISLNK(member.external_attr >> 16), "is a link"),
        (member.flag_bits & 1, "is encrypted"),
        (members[member.filename] is not member, "is there twice"),
    ):
        if wrong:
            raise UnreadableModel(f"its member {quoted(path)} {fault}: {SAVE_AGAIN}")


def _what_else(names: list[str]) -> str:
    for pattern, cause in OTHER_ZIPS.items():
        if any(re.fullmatch(pattern, name) for name in names):
            return cause
    return f"it is a zip, but not a .keras file: {ONE_FILE}"


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """zipfile keeps to a stated size only for these two methods, and only if asked for that much."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableModel(f"it is compressed in a way that Keras never uses: {SAVE_AGAIN}")
    with archive.open(member) as stream:
        return stream.read(member.file_size)
