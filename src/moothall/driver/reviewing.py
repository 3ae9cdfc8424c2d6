"""A member's turn in a review, cut into as many requests as its window needs."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from moothall.driver.answers import fields_of
from moothall.driver.offers import Offer
from moothall.driver.prompts import Sheet, prompt_bytes, render, size
from moothall.hall.values import Brief
from moothall.members.member import Failure, Profile, Reply
from moothall.rules.acts import Act
from moothall.rules.entries import Reported
from moothall.rules.frozen import frozen
from moothall.rules.review.findings import Finding, GuideText, check
from moothall.rules.review.merging import Group
from moothall.rules.review.splitting import LEAST_BYTES, LEGEND, excerpt, split
from moothall.rules.review.stances import stances_of
from moothall.rules.text import digest, fold, indent, one_line
from moothall.secrecy import without_keys

FIND = Offer("find", ("findings",), ("findings",))
REPAIR_BYTES = 400  # kept free, for saying why a reply was refused


@frozen
class ReviewSheet(Sheet):
    brief: Brief
    seat: str
    offer: Offer
    text: str
    key: str
    left_out: tuple[str, ...]
    asked: tuple[Group, ...]
    last: bool

    def prompt(self, postscript: str) -> str:
        return self.text + postscript

    def echo(self, reply: Reply) -> str:
        return ""

    def acts(self, reply: Reply) -> tuple[Act, ...]:
        assert self.brief.submitted
        given = fields_of(reply.text, self.offer)
        found = check(self.brief.submitted.material, self.brief.submitted.guides, map(_without_keys, given.findings))
        refuted = [group.number for group in self.asked if _refutation(group) in map(fold, given.sign)]
        stances, found = stances_of(self.asked, found, without_keys(given.body), refuted) if self.asked else ((), found)
        return (Reported(self.seat, self.key, found, stances, self.left_out, self.last),)


def review_sheets(brief: Brief, seat: str, profile: Profile) -> list[ReviewSheet]:
    """The requests that the seat has yet to answer. Each is known by its text, so none is paid for twice."""
    assert brief.submitted
    offer = _offer(brief.questions)

    def prompt(guides: Sequence[GuideText], part: str, several: bool) -> str:
        return render(
            f"{offer.task}.j2",
            record="\n".join(passage.text for passage in brief.passages),
            persona=one_line(profile.persona, 2_000),
            reads_files=profile.reads_files,
            legend=LEGEND,
            guides="\n".join(map(_guide_text, guides)),
            part=part,
            several=several,
        )

    space = prompt_bytes(profile.window) - size(json.dumps(offer.schema)) - REPAIR_BYTES
    guides = _fitting(brief.submitted.guides, (space - size(prompt((), "", True))) // 2)
    kept = {slug for slug, _, _ in guides}
    left_out = tuple(slug for slug, _, _ in brief.submitted.guides if slug not in kept)
    space -= size(prompt(guides, "", True))
    if space < LEAST_BYTES:
        fix = "Shorten the context, or set `window` in the configuration if this member has a larger one."
        raise Failure("too_long", f"A window of {profile.window:,} tokens leaves no room for code.", fix)
    parts = (
        list(_batches(brief, space))
        if brief.questions
        else [(part, ()) for part in split(brief.submitted.material, space)]
    )
    keyed = {digest(part): (part, asked) for part, asked in parts}
    left = {key: each for key, each in keyed.items() if key not in brief.answered_parts}
    return [
        ReviewSheet(
            brief, seat, _offer(asked), prompt(guides, part, len(parts) > 1), key, left_out, asked, len(left) == 1
        )
        for key, (part, asked) in left.items()
    ]


def _without_keys(finding: Finding) -> Finding:
    """A member that reads files may quote a key. Hidden as in the code, its quote is found, and is fit to publish."""
    quote, problem, fix = map(without_keys, (finding.quote, finding.problem, finding.fix))
    return replace(finding, quote=quote, problem=problem, fix=fix)


def _offer(asked: Sequence[Group]) -> Offer:
    if not asked:
        return FIND
    refutations = {words: words for words in map(_refutation, asked)}
    return Offer("reconcile", ("body", "findings", "sign"), ("findings",), {"sign": refutations})


def _refutation(group: Group) -> str:
    return f"refute {group.number}"


def _fitting(guides: Sequence[GuideText], space: int) -> list[GuideText]:
    """Whole guides only, the shortest first: half a rule is worse than none."""
    kept = []
    for guide in sorted(guides, key=lambda each: len(each[2])):
        if (space := space - size(_guide_text(guide))) < 0:
            break
        kept.append(guide)
    return kept


def _guide_text(guide: GuideText) -> str:
    numbered = (
        f"{number} {one_line(line, len(line) * 6)}"
        for number, line in enumerate(guide[2].split("\n"), 1)
        if line.strip()
    )
    return f"Guide {one_line(guide[0])}:\n" + indent("\n".join(numbered))


def _batches(brief: Brief, space: int) -> Iterator[tuple[str, tuple[Group, ...]]]:
    texts: list[str] = []
    groups: list[Group] = []
    for group in brief.questions:
        text = _question(brief, group, space)
        if groups and sum(map(size, (*texts, text))) > space:
            yield "\n".join(texts), tuple(groups)
            texts, groups = [], []
        texts.append(text)
        groups.append(group)
    yield "\n".join(texts), tuple(groups)


def _question(brief: Brief, group: Group, space: int) -> str:
    """The finding, with nobody's name, beside as much of its code as fits."""
    assert brief.submitted
    finding = group.lead.finding
    rated = " and ".join(sorted(set(group.severities.values())))
    words = f"{finding.file}:{finding.line}: {finding.quote}\n{finding.problem}\n{finding.guide}".encode()[: space // 2]
    claim = (
        f"Finding {group.number}, a {finding.category} rated {rated}:\n{indent(words.decode(errors='ignore').strip())}"
    )
    for radius in (40, 15, 5, 1):
        code = excerpt(brief.submitted.material, finding.file, finding.line, radius)
        text = f"{claim}\nIts code:\n{code or '(not found)'}"
        if size(text) <= space:
            return text
    return claim
