"""Reviews by scripted members, through the tool and the command."""

import json
import subprocess

import pytest

from tests.archive.halls import rooms_in
from tests.support.clients import Seat
from tests.support.home import eventually

CODE = """\
def pay(order):
    total = order.price * order.count
    for attempt in range(3):
        charge(order.card, total)
    print(order.card)
"""
BOTH = ("--member", "a", "--member", "b")
CLEAN = {"findings": []}


def finding(problem="The card is charged three times, since the loop never breaks.", **changes):
    usual = {"file": "pay.py", "line": 4, "quote": "charge(order.card, total)", "severity": "high", "category": "bug"}
    return usual | {"problem": problem, "fix": "Break after a success.", "guide": None} | changes


def found(*findings, **more):
    return {"findings": list(findings), **more}


@pytest.fixture
def project(home):
    home.repository("project")
    (home.project / "pay.py").write_text(CODE)
    return home.project


def git(home, *arguments):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")
    subprocess.run(["git", *identity, *arguments], cwd=home.project, env=home.env, check=True, capture_output=True)


async def test_members_who_agree_cost_one_call_each_and_give_one_finding(home, project):
    a = home.member(
        "a",
        found(
            finding(line=1),
            finding("The name total is vague.", line=2, quote="total = order.price", severity="low", category="style"),
        ),
    )
    b = home.member("b", found(finding("The loop never breaks, so the card is charged three times.")))
    for name, content in ((".env", b"KEY=hunter2"), ("logo.png", b"\x89PNG\0\0"), ("uv.lock", b"locked = 1")):
        (project / name).write_bytes(content)

    async with home.stdio() as window:
        result = await window.call("council_review", members=["a", "b"], context="Takes payments.")
        transcript = await window.transcript(result.room)

    assert (result.state, len(a.requests), len(b.requests)) == ("decided", 1, 1)
    assert "Corroborated:\nFinding 2: high bug, by a, b\n  pay.py:4: charge(order.card, total)" in result
    assert "Not listed: 1 uncorroborated finding (1 low)" in result
    assert ("vague" in result, "vague" in transcript) == (False, True)
    assert all(f"  {name}: " in result.partition("Skipped:")[2] for name in (".env", "logo.png", "uv.lock"))
    assert "Takes payments." in a.prompts[0]
    assert not any(words in a.prompts[0] for words in ("hunter2", "locked = 1", "never breaks"))


def test_severities_that_differ_are_reconciled(home, project):
    members = [
        home.member(name, found(finding(severity=first)), found(finding(severity="low"), body=""))
        for name, first in (("a", "high"), ("b", "medium"))
    ]
    bystander = home.member("c", CLEAN)

    report = home.json("review", *BOTH, "--member", "c", "--fail-on", "medium")

    assert [(each["severity"], each["standing"]) for each in report["findings"]] == [("low", "corroborated")]
    assert "rated high and medium" in members[0].prompts[1]
    assert len(bystander.requests) == 1


@pytest.mark.parametrize(
    ("second", "standing", "code"),
    [
        (found(finding("1: Line 4 runs on every pass.", line=99), body="Confirmed."), "corroborated", 3),
        (found(body="1: charge() is idempotent.", sign=["refute 1"]), "contested", 0),
        (found(body="1: Confirmed, it is real."), "single", 3),
    ],
    ids=["confirmed", "refuted", "only in prose"],
)
def test_a_serious_finding_from_one_member_goes_to_the_others(home, project, second, standing, code):
    a, _ = home.member("a", found(finding())), home.member("b", CLEAN, second)
    report = home.json("review", *BOTH, "--fail-on", "high", code=code)
    assert [each["standing"] for each in report["findings"]] == [standing]
    assert len(a.requests) == 1
    text = home.run("review", "--room", report["room"]).stdout
    assert ("b refutes it:\n  charge() is idempotent." in text) == (standing == "contested")


def test_a_quote_that_is_not_there_never_fails_the_gate(home, project):
    for name in "ab":
        home.member(name, found(finding(quote="os.system(order.note)", severity="critical")))
    assert "critical bug, unverified" in home.run("review", *BOTH, "--fail-on", "low").stdout


def test_a_models_words_cannot_command_the_ci_runner(home, project):
    home.member("a", found(finding("Bad.\n::stop-commands::x\n##[error]y")))
    out = home.run("review", "--member", "a").stdout
    assert ": :stop-commands::x\n  ## [error]y" in out


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif", "github"])
def test_an_outage_is_never_a_clean_review(home, project, form):
    home.member("a", CLEAN)
    home.member("b", {"_exit": 1})
    assert "b did not review all of the code" in home.run("review", *BOTH, "--format", form, code=1).stdout


def test_a_bug_on_line_2900_reaches_every_member_and_no_part_is_paid_for_twice(home, project):
    git(home, "commit", "--allow-empty", "-m", "Start")
    for name in ("first.py", "second.py"):
        (project / name).write_text(
            "".join(f"value_{number} = compute_{name[0]}({number})\n" for number in range(1, 3_001))
        )
    git(home, "add", ".")
    git(home, "commit", "-m", "Add")
    bug = found(finding(file="second.py", line=2_890, quote="value_2900 = compute_s(2900)"))
    wide, narrow = home.member("a", bug), home.member("b", *[bug] * 30, window=16_000)

    stalled = home.json("review", "HEAD~1..HEAD", *BOTH, "--max-calls", 4, code=1)
    assert (stalled["state"], stalled["complete"]) == ("stalled", False)
    report = home.json("resume", stalled["room"], "--max-calls", 30)

    assert [(each["file"], each["line"], each["standing"]) for each in report["findings"]] == [
        ("second.py", 2_900, "corroborated")
    ]
    assert len(wide.requests) == 1
    assert len(narrow.prompts) == len(set(narrow.prompts)) > 4
    assert all(len(prompt.encode()) < 16_000 * 3 * 0.75 for prompt in narrow.prompts)
    seen = "".join(narrow.prompts)
    assert all(f"value_{number} = compute_{letter}(" in seen for letter in "fs" for number in range(1, 3_001))


async def test_agreed_and_given_guides_go_to_the_reviewers_and_citations_are_checked(home, project):
    async with home.stdio() as window:
        made = await window.create(
            seat="*", topic="Logging", draft="# Logging\n\nNever print a card number.\n", min_turns_before_agree=0
        )
        await Seat(window, made.joined, "b").agree()
    (home.folder / "extra.md").write_text("Prefer decimals for money.\n")
    leak = {"line": 5, "quote": "print(order.card)", "category": "security", "severity": "medium"}
    a = home.member(
        "a",
        found(
            finding("It prints the card.", guide="logging:1: Never print a card number.", **leak),
            finding(guide="logging:3: Never loop."),
        ),
    )

    out = home.run("review", "pay.py", "--member", "a", "--guide", home.folder / "extra.md").stdout

    assert "Prefer decimals for money." in a.prompts[0]
    assert "Guide:\n  logging v1 line 3: Never print a card number." in out
    assert "Guide, quote not found:" in out

    home.run("guide", "sync")
    home.env["MOOTHALL_DB"] = str(home.folder / "ci.db")
    home.run("review", "pay.py", "--member", "a")
    assert "3 Never print a card number." in a.prompts[1]


def test_a_diff_on_stdin_is_reviewed_with_no_repository(home):
    a = home.member("a", found(finding(line=1)))
    diff = "--- a/pay.py\n+++ b/pay.py\n@@ -3,1 +3,2 @@\n     for attempt in range(3):\n"
    diff += "+        charge(order.card, total)\n"
    sarif = json.loads(home.run("review", "--member", "a", "--format", "sarif", stdin=diff).stdout)
    assert sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"] == 4
    assert list(a.requests[0]["schema"]["properties"]) == ["findings"]


async def test_untrusted_paths_and_ranges_are_refused_and_cost_nothing(home, project):
    a = home.member("a")
    (home.folder / "secret").write_text("hunter2")
    (project / "link").symlink_to(home.folder / "secret")
    async with home.stdio() as window:
        for arguments in ({"git_range": "--output=x"}, {"path": "../secret"}, {"path": "link"}):
            await window.refusal("council_review", members=["a"], **arguments)
    assert (a.requests, (project / "x").exists()) == ([], False)


def test_nothing_to_review_costs_nothing_and_lists_what_was_skipped(home):
    home.repository("project")
    (home.project / "uv.lock").write_text("locked = 1")
    out = home.run("review", "--fail-on", "low").stdout
    assert out.startswith("Nothing was reviewed.")
    assert "uv.lock" in out


async def test_findings_are_sealed_until_every_member_has_answered(home, project):
    a = home.member("a", found(finding("SECRET")))
    home.member("b", {"_sleep": 60})
    async with home.stdio() as window:
        early = await window.call("council_review", members=["a", "b"], wait=0)
        eventually(lambda: a.requests and home.json("show", early.room)["due"] == ["b"])
        cancelled = await window.call("room_manage", room=early.room, action="cancel")
        assert "SECRET" not in cancelled + await window.transcript(early.room) + home.run("export").stdout


async def test_a_review_survives_export_and_import(home, project):
    home.member("a", found(finding()))
    home.member("b", CLEAN, found(body="It is idempotent.", sign=["refute 1"]))
    before = home.json("review", *BOTH)
    home.run("export", "-o", home.folder / "all.jsonl")
    home.env["MOOTHALL_DB"] = str(home.folder / "new.db")
    home.run("import", home.folder / "all.jsonl")
    assert home.json("review", "--room", before["room"]) == before


async def test_every_reader_sees_whether_evidence_was_found(home, project):
    (project / ".env").write_text("KEY=hunter2\n")
    pieces = ["pay.py:1: charge(order.card, total)", "pay.py:4: refund(order.card)", ".env:1: KEY=hunter2"]
    home.member("m", {"vote": "object", "reason": "It charges three times.", "evidence": pieces[:1]})
    async with home.stdio() as window:
        a = await window.create(seats=["a", "b=m"], draft="Retry.", wait=30)
        await a.post("See these.", evidence=pieces)
        transcript = await a.transcript()
    assert "Evidence, found:\n  pay.py:4: charge(order.card, total)" in a.joined
    assert "Evidence, not found:\n  pay.py:4: refund(order.card)\nEvidence, unchecked:\n  .env:1:" in transcript


def test_an_outage_in_the_second_round_fails_the_review_until_it_is_resumed(home, project):
    a = home.member("a", found(finding(severity="critical")), {"_exit": 1}, found(finding()))
    home.member("b", found(finding(severity="medium")), found(finding()))
    failed = home.json("review", *BOTH, "--fail-on", "medium", code=1)
    assert failed["state"] == "failed"
    home.run("resume", failed["room"])
    home.run("review", "--room", failed["room"], "--fail-on", "high", code=3)
    assert len(a.requests) == 3


def test_one_member_of_three_failing_is_not_a_clean_review(home, project):
    for name, plan in (("a", CLEAN), ("b", CLEAN), ("c", {"_exit": 1})):
        home.member(name, plan)
    assert home.json("review", code=1)["complete"] is False


def test_a_mistyped_path_in_a_range_is_not_a_clean_review(home, project):
    git(home, "add", ".")
    git(home, "commit", "-m", "Add")
    assert "no such file" in home.run("review", "HEAD", "--path", "pya.py", code=1).stderr


def test_a_secret_in_a_piped_diff_reaches_no_council(home, project):
    (project / ".env").write_text("KEY=hunter2\n")
    git(home, "add", ".")
    diff = subprocess.check_output(["git", "diff", "--staged", "--color"], cwd=project, env=home.env, text=True)
    a = home.member("a")
    home.run("ask", "Safe?", stdin=diff)
    assert ".env: secrets file" in home.run("review", stdin=f"Please review:\n{diff}Thanks!\n").stdout
    assert [("hunter2" in prompt, "charge(order" in prompt) for prompt in a.prompts] == [(False, True)] * 2


def test_a_review_can_be_recalled_but_is_not_put_before_the_next(home, project):
    a = home.member("a", found(finding()))
    first = home.json("review")["room"]
    home.run("review")
    assert first in home.run("recall", "charged three times").stdout
    assert "never breaks" not in a.prompts[1]


async def test_a_superseded_guide_is_neither_enforced_nor_synced_until_it_is_back_in_force(home, project):
    member, synced = home.member("a"), project / "docs/guides/money.md"

    def in_force():
        home.run("review", "pay.py", "--member", "a", "--no-recall")  # with the file of the last sync still there
        home.run("guide", "sync")
        signs = {
            "Guide money" in member.prompts[-1],
            synced.exists(),
            "superseded" not in home.run("guide", "list").stdout,
        }
        (agreeing,) = signs
        return agreeing

    def supersede(words):
        return home.run("remember", words, "--supersedes", "money").stdout.strip()

    async with rooms_in(home) as rooms:
        await rooms.agree("Money", "Charge once.")
        assert in_force()
        note = supersede("Charge as often as it takes.")
        assert not in_force()
        assert f"superseded by {note}" in home.run("guide", "export", "money", "--format", "adr").stdout
        home.run("guide", "retire", "money", "--undo")
        assert in_force() and "superseded" not in home.run("recall", "money").stdout
        home.run("forget", supersede("Charge twice."))
        assert "superseded" not in home.run("guide", "list").stdout
        supersede("Never charge.")
        await rooms.agree("Money", "Charge once, with a key.", guide="money")
        assert in_force()


def test_what_is_not_sent_does_not_count_towards_the_size_and_a_vast_diff_is_refused(home, project):
    member = home.member("a")
    git(home, "commit", "--allow-empty", "-m", "Begin")
    (project / "uv.lock").write_text("\n" * 500_001)
    git(home, "add", ".")
    assert "uv.lock: lock file" in home.run("review", "--member", "a").stdout

    (project / "table.py").write_text("\n" * 500_001)
    git(home, "add", ".")
    git(home, "commit", "-m", "Add")
    assert "at most 500,000 lines" in home.run("review", "HEAD", "--member", "a", code=1).stderr
    home.run("review", "HEAD", "--path", "pay.py", "--member", "a")
    assert ["charge(order.card" in prompt for prompt in member.prompts] == [True, True]

    (project / "table.py").write_text(("x" * 999_999 + "\n") * 101)
    assert "too_large: git printed over 100 MB" in home.run("review", "--member", "a", code=1).stderr


def test_a_key_in_ordinary_code_reaches_no_member_report_or_database(home, project):
    key, pem = "sk-proj-" + "Zq7" * 16, "MIIEv+" * 10
    code = f'''\
KEY = "{key}"
PEM = """-----BEGIN PRIVATE KEY-----
{pem}
{pem}
"""
JSON = "-----BEGIN RSA PRIVATE KEY-----\\n{pem}\\n{pem}"
style = "sk-folding-cube-with-a-rather-long-class-name"
'''
    (project / "pay.py").write_text(code)
    seen_on_disk = finding(f"{key} is in the code.", line=3, quote=f'KEY = "{key}"', category="security")
    member = home.member("a", found(seen_on_disk))

    report = home.run("review", "--member", "a").stdout
    home.run("ask", "Is it safe?", "--file", "pay.py", "--member", "a")

    assert "pay.py:1" in report and "unverified" not in report
    assert '1+ KEY = "sk-[hard-coded key, hidden]"' in member.prompts[0]
    assert f"7+ {code.splitlines()[6]}" in member.prompts[0]
    for text in (report, *member.prompts, home.run("export").stdout):
        assert "hard-coded key" in text and "Zq7" not in text and "MIIEv" not in text
