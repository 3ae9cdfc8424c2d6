"""Councils that keep a track record, held in memory by the rules alone."""

import random
from dataclasses import replace
from functools import cache, reduce
from statistics import fmean

import pytest
from pydantic import TypeAdapter, ValidationError

from bench.track import case_of, equal_vote, hold, run
from moothall.rules.entries import Asked, Entry, RoundBegan
from moothall.rules.receipt import receipt_lines
from moothall.rules.refusal import Refusal
from moothall.rules.track import CHECKS, MEMBERS, Case, Track, learn, weights_for
from moothall.rules.weighing import Weights

SKILLS = {"a": 0.4, "b": 0.45, "c": 0.5, "d": 0.5, "ace": 0.97}
AGREED = dict.fromkeys(SKILLS, "x")
OUTVOTED = {"a": "y", "b": "y", "c": "y", "d": "z", "ace": "x"}


def rebuild(cases):
    return reduce(learn, cases, Track())


def answered(rng, skills, wrong="uvw"):
    return {member: "t" if rng.random() < skill else rng.choice(wrong) for member, skill in skills.items()}


@cache
def record(marked):
    rng = random.Random(0)
    return rebuild(Case(tuple(answered(rng, SKILLS).items()), 0, "t" if marked else None) for _ in range(200))


def receipt(log):
    return log[-1].event.receipt


def text(log):
    return "\n".join(receipt_lines(log[-1].event))


def asked(log):
    return [member for member, _ in case_of(log).answers]


def rounds(log):
    return 1 + sum(isinstance(entry.event, RoundBegan) for entry in log)


def test_with_no_record_a_bare_majority_votes_equally():
    log = hold(Track(), OUTVOTED, 0.5, options=("x", "y", "z"))
    assert (asked(log), receipt(log).verdict, receipt(log).weighed) == (["a", "b", "c"], "y", None)


def test_agreement_alone_finds_the_best_member_but_does_not_trust_it_alone():
    log = hold(record(False), AGREED, 0.5, rounds=3)
    assert len(asked(log)) == 2 and "ace" in asked(log) and rounds(log) == 1
    assert "Confidence: 2 of 2 answers; no probability, with 0 marked answers" in text(log)


def test_only_marks_let_a_record_overrule_a_majority_and_the_receipt_says_so():
    unmarked, marked = (hold(record(marks), OUTVOTED, 0.5, named=True) for marks in (False, True))
    assert receipt(unmarked).verdict == "y" and "Overruled" not in text(unmarked)
    assert receipt(marked).verdict == "x" and "Overruled" in text(marked)
    assert "going by 200 marked answers; 1 of 5 answers" in text(marked)
    assert len(receipt(marked).dissent) == 4


def test_a_proven_member_is_asked_alone_unless_members_are_named_or_the_draw_says_to_try_them_all():
    assert asked(hold(record(True), AGREED, 0.5, rounds=3)) == ["ace"]
    assert len(asked(hold(record(True), AGREED, 0.5, named=True))) == len(asked(hold(record(True), AGREED, 0))) == 5


def test_a_record_has_no_say_on_an_open_question_and_learns_nothing_from_it():
    log = hold(record(True), OUTVOTED, 0.5, checkable=False, rounds=3)
    assert (receipt(log).verdict, receipt(log).not_asked, rounds(log), case_of(log)) == ("y", (), 2, None)


def test_members_who_differ_hear_each_other_unless_the_record_is_sure():
    split = {"a": "x", "b": "x", "c": "y", "d": "z", "ace": "x"}
    sure, unsure = (hold(record(marks), split, 0.5, named=True, rounds=3) for marks in (True, False))
    assert (rounds(sure), rounds(unsure)) == (1, 2)
    assert receipt(unsure).verdict == "x" and receipt(unsure).weighed is None


def test_a_failure_brings_in_the_next_members_and_is_never_agreement():
    log = hold(record(True), AGREED | {"ace": None}, 0.5)
    assert receipt(log).verdict == "x" and any(isinstance(entry.event, Asked) for entry in log)
    assert ("ace", None) in case_of(log).answers
    for marks in (False, True):
        for left in ({"a": "x"}, {}):
            assert hold(record(marks), dict.fromkeys(SKILLS) | left, 0.5)[-1].event.state == "failed"


def test_a_stalled_council_shows_where_the_record_leans():
    log = hold(record(False), {member: member for member in SKILLS}, 0.5)
    assert log[-1].event.state == "stalled" and "the track record leans to:\n  ace" in text(log)


def test_a_truth_is_matched_as_an_answer_is():
    case = case_of(hold(Track(), {"a": "1,000", "b": "7"}, 0.5), " 1000.0 ")
    assert [each.marked_right for each in learn(Track(), case).members.values()] == [1, 0]
    with pytest.raises(Refusal, match="not an option"):
        case_of(hold(Track(), AGREED, 0.5, options=("x", "y")), "z")


def test_twins_count_as_one_without_any_marks():
    rng, questions = random.Random(1), []
    for _ in range(300):
        answers = answered(rng, {"twin": 0.6, "a": 0.75, "b": 0.75, "c": 0.75}, "uvwxyz")
        questions.append(({"copy": answers["twin"]} | answers, "t"))
    results = run(questions, 0, rng)
    assert fmean(each.right for each in results) > fmean(equal_vote(*question) for question in questions)


def test_agreeing_by_chance_on_one_of_two_options_is_no_sign_of_shared_mistakes():
    rng, skills = random.Random(2), dict.fromkeys("ab", 0.6)
    track = rebuild(Case(tuple(answered(rng, skills, "u").items()), 2, "t") for _ in range(400))
    assert weights_for(track, "ab").members[0].echoes[1] < 0.15


def test_a_member_that_turns_bad_or_stops_answering_loses_its_place():
    rng = random.Random(3)
    for change in ("wrong", None):
        track = record(True)
        for _ in range(200):
            track = learn(track, Case(tuple((answered(rng, SKILLS) | {"ace": change}).items()), 0, "t"))
        assert weights_for(track, SKILLS).members[0].member != "ace"


@pytest.mark.parametrize("marking", [0, 0.3])
def test_among_equals_with_two_options_no_verdict_differs_from_the_equal_vote(marking):
    rng = random.Random(4)
    questions = [(answered(rng, dict.fromkeys("abcde", 0.7), "u"), "t") for _ in range(300)]
    results = run(questions, marking, rng, options=("t", "u"))
    assert [each.right for each in results] == [equal_vote(*question) for question in questions]
    assert fmean(each.calls for each in results) < 4.2


def test_a_record_from_free_text_allows_for_guessing_between_two_options():
    rng, skills = random.Random(5), {"a": 0.35, "b": 0.35, "c": 0.35, "d": 0.35, "best": 0.6}
    track = rebuild(Case(tuple(answered(rng, skills, range(50)).items()), 0, "t") for _ in range(300))
    log = hold(track, {"a": "y", "b": "y", "c": "y", "d": "y", "best": "x"}, 0.5, options=("x", "y"))
    assert receipt(log).verdict == "y"


def test_a_member_trusted_alone_that_turns_bad_is_found_out_within_a_few_marks():
    track, turned = record(True), dict.fromkeys(SKILLS, "t") | {"ace": "wrong"}
    verdicts = []
    for _ in range(8):
        log = hold(track, turned, 0.5)
        verdicts.append(receipt(log).verdict)
        track = learn(track, case_of(log, "t"))
    assert verdicts[0] == "wrong" and verdicts[-4:] == ["t"] * 4


def test_a_member_trusted_alone_is_checked_against_the_others_when_marks_stop():
    rng, skills = random.Random(7), dict.fromkeys("abcd", 0.7) | {"ace": 1}
    track = rebuild(Case(tuple(answered(rng, skills).items()), 0, "t") for _ in range(150))
    verdicts = []
    for _ in range(70):
        log = hold(track, dict.fromkeys(skills, "t") | {"ace": "wrong"}, 0.5)
        verdicts.append(receipt(log).verdict)
        track = learn(track, case_of(log))
    assert verdicts[0] == "wrong" and verdicts[-20:] == ["t"] * 20


def test_a_weak_members_marks_do_not_vouch_for_a_newcomer():
    rng, track = random.Random(6), record(True)
    for _ in range(100):
        answers = answered(rng, SKILLS)
        track = learn(track, Case((*answers.items(), ("new", "t"))))
    log = hold(track, {"new": "x", "a": "x", "b": "y", "c": "y", "d": "y"}, 0.5, named=True)
    assert receipt(log).verdict == "y"


def test_a_record_is_bounded_and_is_stored_without_loss():
    track = rebuild(Case((("old", "t"), (f"m{number}", "u")), 0, "t") for number in range(CHECKS + 20))
    assert (len(track.members), len(track.checks)) == (MEMBERS, CHECKS) and len(track.of("old").likeness) < MEMBERS
    for kind, value in ((Track, track), (list[Entry], hold(record(True), OUTVOTED, 0))):
        assert TypeAdapter(kind).validate_json(TypeAdapter(kind).dump_json(value)) == value


def test_weights_from_a_file_are_checked():
    weights = weights_for(record(True), SKILLS)
    stored = TypeAdapter(Weights).dump_python(weights)
    stored["members"][0]["right"] = 1
    with pytest.raises(ValidationError, match="a chance between 0 and 1"):
        TypeAdapter(Weights).validate_python(stored)
    with pytest.raises(ValueError, match="for each member"):
        replace(weights, members=weights.members[1:])
