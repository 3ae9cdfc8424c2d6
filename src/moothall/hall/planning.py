"""All that opening a room needs before its transaction: checks, members and files. It runs where the caller is."""

from dataclasses import replace
from pathlib import Path

import anyio

from moothall.hall import casting
from moothall.hall.members import Members, configured_budget
from moothall.hall.reviews import Reviews
from moothall.hall.values import Caller, Opening, Plan, Question, Review
from moothall.rules import council, limits, owner
from moothall.rules.edits import revision_text
from moothall.rules.entries import Budget, Opened, Place, Settings
from moothall.rules.formats import TRAITS
from moothall.rules.names import slug
from moothall.rules.refusal import Refusal
from moothall.rules.text import gist, indent, listed, one_line, quoted


async def plan_room(caller: Caller, members: Members, opening: Opening) -> Plan:
    settings, traits = opening.settings, TRAITS[opening.settings.format]
    owner.check_opening(opening.topic, opening.context, settings)
    if traits.sealed_rounds:
        raise Refusal(
            "bad_format", f"A {settings.format} is not opened this way.", "Use council_ask or council_review."
        )
    draft = revision_text(opening.draft) if opening.draft.strip() else ""
    guide = slug(opening.guide, otherwise="")
    if opening.guide.strip() and not guide:
        raise Refusal("bad_slug", f"{quoted(opening.guide)} cannot name a guide.", "Use letters or digits.")
    if (draft or guide) and settings.format != "consensus":
        raise Refusal(
            "bad_format", f"A {settings.format} does not start from a draft or a guide.", "Give the text as context."
        )
    places, seat = await casting.cast(caller, members, opening)
    budget = await _budget(opening.budget, places)
    sealed = traits.sealed_opening and not draft
    opened = Opened(opening.topic, opening.context, settings, budget, places, sealed, guide, opening.kind or "other")
    recall = opening.topic if opening.recall else ""
    return Plan(opened, seat, draft, recall, topic_key(opening.topic) if traits.open_seating else None)


async def plan_council(caller: Caller, members: Members, question: Question) -> Plan:
    limits.check_range("rounds", question.rounds, 1, limits.ROUNDS)
    settings = Settings("council", "majority", question.rounds)
    options = council.check_options(question.options)
    owner.check_opening(question.question, question.context, settings)
    context = await anyio.to_thread.run_sync(_with_files, caller, question)
    places = await casting.panel(caller, members, question.members)
    opened = Opened(
        question.question, context, settings, await _budget(question.budget, places), places, True, "", "other", options
    )
    recall = question.question if question.recall else ""
    return Plan(replace(opened, checkable=question.checkable), recall=recall, named=bool(question.members))


async def plan_review(caller: Caller, members: Members, review: Review, reviews: Reviews) -> Plan:
    limits.check_text("context", review.context, limits.BODY)
    submitted = await reviews.gather(caller, review)
    places = await casting.panel(caller, members, review.members)
    paths = listed((one_line(file.path) for file in submitted.material.files), 150)
    topic = f"Review of {one_line(review.git_range)}: {paths}" if review.git_range else f"Review of {paths}"
    opened = Opened(
        topic,
        review.context,
        Settings("review", "majority", 2),
        await _budget(review.budget, places),
        places,
        True,
        "",
        "other",
    )
    return Plan(opened, recall=(review.context or paths) if review.recall else "", submitted=submitted)


def topic_key(topic: str) -> str:
    """What agents who know only a roundtable's topic find it by."""
    return f"topic {gist(topic)}"


async def _budget(given: Budget | None, places: tuple[Place, ...]) -> Budget:
    driven = any(place.holder and place.holder.member for place in places)
    budget = given or (await configured_budget() if driven else Budget())
    owner.check_budget(budget)
    return budget


def _with_files(caller: Caller, question: Question) -> str:
    from moothall.secrecy import without_keys
    from moothall.workspace.files import read_file
    from moothall.workspace.pasted import without_secrets

    context, secrets = without_secrets(question.context)
    context += "".join(
        f"\n(The change to {one_line(each.path)} is left out: it is a secrets file.)" for each in secrets
    )
    for path in dict.fromkeys(question.files):
        if not caller.folder:
            raise Refusal(
                "no_folder", "This connection has no project folder to read files from.", "Paste the text instead."
            )
        name, text = read_file(Path(caller.folder), path)
        context = f"{context}\nFile {one_line(name, 300)}:\n{indent(text)}".lstrip("\n")
        limits.check_text("The context, with its files,", context, limits.REVISION)
    return without_keys(context)
