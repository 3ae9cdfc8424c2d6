"""Gathering what a review is about, and reading it back."""

from dataclasses import replace
from pathlib import Path

import anyio
from sqlalchemy import Connection

from moothall.hall.journal import Journal
from moothall.hall.seam import Service, call
from moothall.hall.values import Caller, Review
from moothall.rules.entries import Ended, Submitted
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.review.findings import GuideText
from moothall.rules.review.material import Material
from moothall.rules.review.reconciling import Report
from moothall.rules.text import listed, one_line
from moothall.store import guides


@frozen
class Reviewed:
    material: Material
    report: Report | None  # until the room has ended
    problems: tuple[str, ...]


class NothingToReview(Refusal):
    def __init__(self, material: Material) -> None:
        skipped = listed((one_line(f"{each.path} ({each.reason})", 300) for each in material.skipped), 10_000)
        problem = f"Everything was skipped: {skipped}." if skipped else "There is no change."
        super().__init__("nothing_to_review", problem, "Name a path or a git range, or paste the code.")
        self.material = material


class Reviews(Service):
    async def gather(self, caller: Caller, review: Review) -> Submitted:
        if not caller.folder and (review.paths or review.git_range or not review.code):
            fix = "Paste or pipe the code. Or, with no sign-in, work in that folder; over HTTP, add ?project=/its/path."
            raise Refusal("no_folder", "There is no project folder to review.", fix)
        return await anyio.to_thread.run_sync(_gather, caller.folder, review, await self.enforced(caller))

    @call(repeatable=True)
    async def enforced(self, caller: Caller) -> dict[str, GuideText | None]:
        """The project's guides by slug, without their text, and with None for one that is not in force."""
        own = await self._ledger.read(lambda connection: guides.listing(connection, [caller.home]))
        return {guide.slug: (guide.slug, guide.latest, "") if guide.in_force else None for guide in own}

    @call(repeatable=True)
    async def report(self, caller: Caller, room_id: str) -> Reviewed:
        def work(journal: Journal) -> Reviewed:
            room = journal.room
            submitted = journal.entry(room.submitted_entry).event if room.submitted_entry else None
            if not isinstance(submitted, Submitted):
                raise Refusal("not_a_review", f"{room.id} is a {room.settings.format}.", "Read its transcript instead.")
            ended = journal.entry(room.ended_entry).event if room.ended_entry else None
            receipt = ended.receipt if isinstance(ended, Ended) else None
            return Reviewed(
                submitted.material, receipt.report if receipt else None, receipt.problems if receipt else ()
            )

        return await self._ledger.look(caller, room_id, work)


def with_texts(connection: Connection, project: str, submitted: Submitted) -> Submitted:
    """A review names the hall's guides without their text, so that deleting one leaves no copy. This fetches them."""
    stored = guides.texts(connection, project, [(slug, n) for slug, n, text in submitted.guides if not text])
    filled = ((slug, n, text or stored.get((slug, n), "")) for slug, n, text in submitted.guides)
    return replace(submitted, guides=tuple(each for each in filled if each[2]))


def _gather(folder: str, review: Review, stored: dict[str, GuideText | None]) -> Submitted:
    from moothall.hall.synced import synced_guides
    from moothall.workspace import gather

    material = gather(Path(folder), code=review.code, paths=review.paths, git_range=review.git_range)
    if material.empty:
        raise NothingToReview(material)
    for slug, version, text, _ in synced_guides(Path(folder)) if folder else ():
        if slug not in stored or ((ours := stored[slug]) and ours[1] < version):
            stored[slug] = (slug, version, text)
    return Submitted(material, (*filter(None, stored.values()), *review.guides))
