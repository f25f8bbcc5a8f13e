"""Names for the public pages. Without the secret key, a class list says nothing about them."""

import hmac
import logging
import secrets
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from ...common.atomic_write import writing
from ...tasks.store import home

FIRST = (
    "Agile Amber Arctic Autumn Azure Bold Brave Breezy Bright Brisk Bronze Calm Cedar Clever Cobalt Copper "
    "Coral Cosmic Crimson Dapper Eager Early Fleet Frosty Gentle Golden Hazel Honest Indigo Jade Jolly Keen "
    "Lively Lucky Lunar Maple Mellow Merry Misty Nimble Noble Olive Patient Plucky Polar Quick Quiet Rapid "
    "Ruby Rustic Sage Scarlet Silver Sleek Solar Steady Sunny Swift Teal Tidy Velvet Vivid Wise Zesty"
)
SECOND = (
    "Albatross Avocet Badger Beaver Bison Bunting Condor Crane Curlew Dolphin Dove Eagle Egret Elk Falcon "
    "Finch Fox Gazelle Gecko Hare Hawk Heron Ibex Ibis Jaguar Jay Kestrel Kite Kiwi Koala Lark Lemur Linnet "
    "Llama Lynx Marten Merlin Moose Narwhal Newt Ocelot Orca Oriole Osprey Otter Owl Panda Pelican Petrel "
    "Plover Puffin Puma Quail Raven Robin Seal Sparrow Starling Swan Tern Tiger Toucan Wombat Wren"
)
DIGITS = 3


def pseudonyms(key: str, ids: Iterable[str]) -> dict[str, str]:
    """A name for each id, such as "Misty Heron 417". Two who would share one both get more digits."""
    first, second = FIRST.split(), SECOND.split()
    names = {}
    for student in ids:
        digest = hmac.digest(key.encode(), student.encode(), "sha256")
        words = f"{first[digest[0] % len(first)]} {second[digest[1] % len(second)]}"
        names[student] = words, f"{int.from_bytes(digest[2:]) % 10**12:012}"
    uses = Counter((words, digits[:DIGITS]) for words, digits in names.values())
    return {
        student: f"{words} {digits[:DIGITS] if uses[words, digits[:DIGITS]] == 1 else digits}"
        for student, (words, digits) in names.items()
    }


def new_key() -> str:
    return secrets.token_hex(32)


def own_key() -> str:
    """This user's key, made on first use, so that students keep their pseudonyms from run to run."""
    path = home() / "pseudonyms.key"
    try:
        if not path.exists():
            with suppress(FileExistsError), writing(path) as draft:
                draft.touch(0o600)
                draft.write_text(new_key(), encoding="ascii")
        return path.read_text(encoding="ascii")
    except OSError as error:
        logging.getLogger("netgolf").warning(
            "%s can't be kept (%s), so these pseudonyms hold for this output folder only.",
            path,
            error.strerror,
        )
        return new_key()
