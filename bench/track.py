"""What a track record does for a council. Run: python -m bench.track PATH/answers-crux.json.gz

The data is `{"models": [...], "questions": [{"id", "truth", "answers": [one a model, or null]}]}`, reduced from
WildEval/ZeroEval (Apache-2.0). Each question is a one-round council, held in memory by the product's own rules.
A call is one seat's turn, and a missing answer is a failed one.
A council with no verdict is scored by the answer that its receipt leans to, or else by the commonest answer, with
ties shared, as the equal vote is. "Verdicts only" counts all of those as wrong.
"""

import argparse
import gzip
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from moothall.rules import council
from moothall.rules.council import position_meant
from moothall.rules.entries import (
    Answered,
    Asked,
    Budget,
    Ended,
    Entry,
    Holder,
    Marked,
    Opened,
    Place,
    Receipt,
    RoundBegan,
    Settings,
    Skipped,
)
from moothall.rules.lessons import lesson_of
from moothall.rules.panels import set_out
from moothall.rules.receipt import draw_up
from moothall.rules.replay import apply, replay
from moothall.rules.track import Case, Track, learn
from moothall.rules.weighing import RISK

Answers = Mapping[str, str | None]
Question = tuple[Answers, str]


class Result(NamedTuple):
    right: float
    decided: bool
    calls: int
    waves: int
    probability: float | None


def hold(
    track: Track,
    answers: Answers,
    draw: float,
    *,
    options: Sequence[str] = (),
    checkable: bool = True,
    named: bool = False,
    rounds: int = 1,
    risk: float = RISK,
) -> list[Entry]:
    """The log of a council whose members give these answers in every round, or fail where there is none."""
    places = [Place(f"s{at}", holder=Holder(member)) for at, member in enumerate(answers)]
    panel = set_out(track, places, named=named, options=options, checkable=checkable, draw=draw, risk=risk)
    settings = Settings("council", "majority", rounds)
    opened = Opened("Which?", "", settings, Budget(), panel.places, True, "", "decision", tuple(options))
    log = [Entry(1, 0, replace(opened, checkable=panel.checkable, weights=panel.weights))]
    room = replay("room", log)
    while room.state == "open":
        event = council.next_step(room)
        if event is None:
            seat = room.due[0]
            given = answers[seat.member]
            event = Skipped(seat.name, "failed") if given is None else council.answer(room, seat, "So.", given, ())
        elif isinstance(event, Ended):
            event = replace(event, receipt=draw_up(room, event, lambda number: log[number - 1], (), "", 0, 0))
        log.append(Entry(len(log) + 1, 0, event))
        room = apply(room, log[-1])
    return log


def equal_vote(answers: Answers, truth: str, majority: bool = False) -> float:
    counts = Counter(filter(None, answers.values()))
    if majority:
        return 2 * counts[truth] > len(answers)
    top = [answer for answer, count in counts.items() if count == max(counts.values())]
    return (truth in top) / max(1, len(top))


def scored(receipt: Receipt, answers: Answers, truth: str) -> float:
    given = receipt.verdict or (receipt.weighed.position if receipt.weighed else "")
    return given == truth if given else equal_vote(answers, truth)


def case_of(log: Sequence[Entry], truth: str | None = None) -> Case | None:
    """The blind answers in an ended council's log, with this mark. None if they teach nothing."""
    opened = log[0].event
    assert isinstance(opened, Opened)
    mark = [] if truth is None else [Entry(len(log) + 1, 0, Marked(position_meant(truth, opened.options)))]
    lesson = lesson_of([*log, *mark])
    return lesson.case if lesson else None


def run(questions: Sequence[Question], marking: float, rng: random.Random, **settings) -> list[Result]:
    """One panel, from an empty record. A truth reaches the record only once its council has ended."""
    track, results = Track(), []
    for answers, truth in questions:
        log = hold(track, answers, rng.random(), **settings)
        receipt = log[-1].event.receipt
        calls = sum(isinstance(entry.event, Answered | Skipped) for entry in log)
        waves = 1 + sum(isinstance(entry.event, Asked | RoundBegan) for entry in log)
        heard = {member: answers[member] for member, _ in case_of(log).answers}
        probability = receipt.weighed.probability if receipt.weighed else None
        results.append(Result(scored(receipt, heard, truth), bool(receipt.verdict), calls, waves, probability))
        track = learn(track, case_of(log, truth if rng.random() < marking else None))
    return results


def calibration_error(results: Sequence[Result]) -> float:
    """Over ten bins of equal width."""
    shown, gaps = [each for each in results if each.probability is not None], defaultdict(float)
    for each in shown:
        gaps[min(int(each.probability * 10), 9)] += each.probability - each.right
    return sum(map(abs, gaps.values())) / max(1, len(shown))


def print_row(name: str, panels: Sequence[Sequence[Question]], marking: float, **settings):
    runs = [run(panel, marking, random.Random(at), **settings) for at, panel in enumerate(panels)]
    every = [result for each in runs for result in each]
    shown = fmean(each.probability is not None for each in every)
    error = f"{calibration_error(every):.3f}, {fmean(map(calibration_error, runs)):.3f}" if shown else ""
    right, strict = fmean(each.right for each in every), fmean(each.right * each.decided for each in every)
    calls, waves = fmean(each.calls for each in every), fmean(each.waves for each in every)
    print(f"| {name} | {right:.2%} | {strict:.2%} | {calls:.2f} | {waves:.2f} | {shown:.0%} | {error} |", flush=True)


def drawn(data: dict, seed: int, count: int) -> list[list[Question]]:
    rng, column = random.Random(seed), {name: at for at, name in enumerate(data["models"])}
    panels = [rng.sample(sorted(column), min(5, len(column))) for _ in range(count)]
    return [
        [
            ({name: question["answers"][column[name]] for name in panel}, question["truth"])
            for question in rng.sample(data["questions"], len(data["questions"]))
        ]
        for panel in panels
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Replay recorded answers through councils that keep a track record.")
    parser.add_argument("data", type=Path, help="such as answers-crux.json.gz")
    parser.add_argument("--seed", type=int, default=1, help="of the panels")
    parser.add_argument("--panels", type=int, default=25)
    parser.add_argument("--risks", type=float, nargs="*", default=[0.002, 0.15], help="more points of the curve")
    options = parser.parse_args()
    panels = drawn(json.loads(gzip.decompress(options.data.read_bytes())), options.seed, options.panels)
    every = [question for panel in panels for question in panel]
    best = fmean(max(fmean(a[name] == truth for a, truth in panel) for name in panel[0][0]) for panel in panels)
    equal, strict = (fmean(equal_vote(*question, majority) for question in every) for majority in (False, True))
    print("| | Right | Verdicts only | Calls | Waves | With a probability | Calibration error: pooled, by panel |")
    print(f"|---|---|---|---|---|---|---|\n| Equal vote | {equal:.2%} | {strict:.2%} | {len(every[0][0])} | 1 | | |")
    print(f"| Best member, in hindsight | {best:.2%} | {best:.2%} | 1 | 1 | | |")
    began = time.process_time()
    print_row("No truth", panels, 0)
    print_row("Truth for 10%", panels, 0.1)
    each = (time.process_time() - began) / 2 / len(every)
    print_row("Truth for 10%, up to three rounds in which nobody changes its mind", panels, 0.1, rounds=3)
    for risk in options.risks:
        print_row(f"Truth for 10%, stopping at a risk of {risk:g}", panels, 0.1, risk=risk)
    print(f"\nA whole council in memory, with its learning: {each * 1000:.2f} ms of CPU")


if __name__ == "__main__":
    main()
