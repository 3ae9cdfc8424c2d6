"""A format is a few settings over the one engine, and a way to count how a room stands."""

from moothall.rules.frozen import frozen
from moothall.rules.words import Format


@frozen
class Traits:
    revisions: bool = False  # seats propose a text, and vote on it
    open_seating: bool = False  # whoever joins gets a seat
    sealed_opening: bool = False  # unless there is a text to start from
    sealed_rounds: bool = False  # every round; such a room holds members only


TRAITS: dict[Format, Traits] = {
    "consensus": Traits(revisions=True, sealed_opening=True),
    "roundtable": Traits(revisions=True, open_seating=True, sealed_opening=True),
    "debate": Traits(),
    "council": Traits(sealed_opening=True, sealed_rounds=True),
    "review": Traits(sealed_opening=True, sealed_rounds=True),
}
