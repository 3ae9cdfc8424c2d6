"""`moothall ask --batch`: a council for each row of a file."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from moothall.cli import batch_report
from moothall.cli.batch_file import Batch, Row
from moothall.cli.batch_records import at_line
from moothall.cli.batch_run import Cap, Job, Run, allowance
from moothall.cli.batch_scores import score, state_of
from moothall.cli.running import ERROR, NO_AGREEMENT
from moothall.hall import planning
from moothall.hall.batches import KEY_PREFIX, KEYS_A_CALL
from moothall.hall.members import SharedMembers, load_member
from moothall.hall.service import Hall
from moothall.hall.values import Caller, Plan, Question
from moothall.rules import limits
from moothall.rules.entries import Budget, Holder
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, listed, quoted, visible
from moothall.tasks import task_group


@frozen
class Order:
    """What the command line asks of a batch, besides what each council is told."""

    path: Path
    batch: Batch
    name: str
    at_once: int
    cap: Cap
    as_json: bool


class _Panel(SharedMembers):
    """Members that were found once, so that every question goes to the same ones."""

    async def panel(self) -> tuple[str, ...]:
        return tuple(each.member for each in self._holders)


async def ask_batch(hall: Hall, caller: Caller, order: Order, common: Question) -> int:
    """`common` is what every question has."""
    if any(Path(file).resolve() == order.path.resolve() for file in common.files):
        raise Refusal("usage", "--file would show the members the batch itself.", "Leave it out.")
    pattern = await hall.plan(caller, replace(common, question="?"))
    holders = [place.holder for place in pattern.opened.places if place.holder]
    jobs = _jobs(caller, order, common, pattern, holders)
    found, asker = list(jobs.values()), await _out_of_sight(caller, order, holders)
    await _find_results(hall, caller, found)
    if asker != caller:
        await _find_results(hall, caller, _keyed_apart(found))
    run = Run(hall, asker, found, pattern.opened.budget, order.cap)
    render = batch_report.row_json if order.as_json else batch_report.row_text
    _say(*_announcement(order, run, holders))
    try:
        with _progress(len(jobs)) as (advance, show):
            async with task_group() as tasks:
                tasks.start_soon(run.work, order.at_once, advance)
                for row in order.batch.rows:
                    await jobs[row.asked].done.wait()
                    show(render(row, jobs[row.asked].result))
    except anyio.get_cancelled_exc_class():
        _say("\nStopped, with every finished turn kept. The same command goes on.")
        raise
    rows = {row.asked: replace(row, truth=jobs[row.asked].truth) for row in order.batch.rows}
    scores = score(pattern.opened.places, [(row, jobs[asked].result) for asked, row in rows.items()])
    stopped = run.outage or run.capped
    print(batch_report.scores_json(scores, stopped) if order.as_json else batch_report.scores_text(scores))
    return _conclude(run)


def _jobs(
    caller: Caller, order: Order, common: Question, pattern: Plan, holders: Sequence[Holder]
) -> dict[object, Job]:
    """A key covers all that could change an answer. It leaves out the truth, so that mending one costs nothing."""
    files, panel = pattern.opened.context, _Panel(holders)
    members = sorted(holder.tracked for holder in holders)
    run_key = _hash(order.name, members, pattern.named, common.rounds, files)

    async def plan(row: Row) -> Plan:
        context = "\n".join(filter(None, (row.context, files)))
        checkable = common.checkable or bool(jobs[row.asked].truth)
        question = replace(common, question=row.question, options=row.options, context=context, checkable=checkable)
        planned = await planning.plan_council(caller, panel, replace(question, files=(), members=()))
        return replace(planned, named=pattern.named)

    jobs: dict[object, Job] = {}
    for row in order.batch.rows:
        if files and len(row.context) + len(files) >= limits.REVISION:
            problem = f"Its context, with the files, is over {limits.REVISION:,} characters."
            raise at_line(row.line, problem, "Shorten it.")
        job = jobs.setdefault(row.asked, Job(KEY_PREFIX + _hash(run_key, row.asked), partial(plan, row)))
        job.truth = job.truth or row.truth
    return jobs


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


async def _find_results(hall: Hall, caller: Caller, jobs: Sequence[Job]) -> None:
    for start in range(0, len(jobs), KEYS_A_CALL):
        some = jobs[start : start + KEYS_A_CALL]
        results = await hall.batches.results(caller, [job.key for job in some])
        for job in some:
            job.result = results.get(job.key)


def _keyed_apart(jobs: Sequence[Job]) -> list[Job]:
    """A council goes on in the folder where it began, so one that began in the project is kept only if it finished."""
    unfinished = [job for job in jobs if not (job.result and job.result.finished)]
    for job in unfinished:
        job.key = KEY_PREFIX + _hash(job.key, "in an empty folder")
    return unfinished


async def _out_of_sight(caller: Caller, order: Order, holders: Sequence[Holder]) -> Caller:
    """An agent CLI reads the project, where it could find the truths. Then members get an empty folder instead."""
    piped = str(order.path) == "-" or not order.path.is_file()  # and so may come from any file
    inside = piped or order.path.resolve().is_relative_to(Path(caller.folder).resolve())
    if caller.folder and inside and any(row.truth for row in order.batch.rows):
        for holder in holders:
            if not holder.shared and (await load_member(holder.member)).profile.reads_files:
                _say(f"Members run in an empty folder, since {holder.member} could read the truths in this project.")
                return replace(caller, folder="")
    return caller


def _announcement(order: Order, run: Run, holders: Sequence[Holder]) -> Iterator[str]:
    budgets = [budget for job in run.jobs if (budget := allowance(run.budget, job.result))]
    most = sum(budget.max_calls for budget in budgets)
    most = most if order.cap.calls is None else min(most, max(0, order.cap.calls - run.calls))
    panel = listed(holder.member + " (scripted)" * holder.scripted for holder in holders)
    truths = sum(bool(job.truth) for job in run.jobs)
    yield f"{counted(len(run.jobs), 'question')}, {truths:,} with a truth, for {panel}."
    if repeats := len(order.batch.rows) - len(run.jobs):
        yield f"Repeated rows, which are asked and counted once: {repeats:,}."
    if order.batch.unused:
        yield f"Columns left out: {listed(map(quoted, order.batch.unused))}."
    if earlier := len(run.jobs) - len(budgets):
        yield f"Kept from before: {earlier:,}. To ask them afresh, name another run with --run NAME."
    if budgets:
        whole = _limits(Budget(order.cap.calls or 0, order.cap.cost)) or "no cap (--total-calls, --total-cost)"
        yield f"Asking {len(budgets):,}, {order.at_once} at a time, in at most {counted(most, 'call')}."
        yield f"For each question: {_limits(run.budget)}. For the whole run: {whole}."


def _limits(budget: Budget) -> str:
    parts = [counted(budget.max_calls, "call")] if budget.max_calls else []
    parts += [] if budget.max_cost is None else [f"${budget.max_cost:g} of known cost"]
    return ", ".join(parts + ([] if budget.timeout is None else [f"{budget.timeout:g} s"]))


def _conclude(run: Run) -> int:
    states = {state_of(job.result) for job in run.jobs}
    if run.outage or run.capped:
        _say(f"Stopped early. {run.outage or run.capped} The batch then goes on where it stopped.")
    elif "failed" in states:
        _say("The same command tries the failed questions again.")
    elif "cut_short" in states:
        _say("The questions that were cut short go on under a larger budget.")
    if run.outage or "failed" in states:
        return ERROR
    return 0 if states <= {"decided", "closed"} else NO_AGREEMENT


def _say(*lines: str) -> None:
    print(*map(visible, lines), sep="\n", file=sys.stderr)


@contextmanager
def _progress(total: int) -> Iterator[tuple[Callable[[], None], Callable[[str], None]]]:
    """How to count a question as done, and how to print a result without breaking into the bar."""
    if not sys.stderr.isatty():
        yield lambda: None, print
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True, highlight=False)
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield partial(bar.advance, task), console.out if sys.stdout.isatty() else print
