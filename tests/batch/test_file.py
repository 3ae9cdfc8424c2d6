"""A batch's file, as people save it."""

import json
from dataclasses import replace

import pytest

from moothall.cli.batch_file import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, Row, read_batch
from moothall.rules.refusal import Refusal

ROWS = [Row(0, "1", 'Sum,\n"please"?', (), "", "0"), Row(0, "2", "Café?", ("3.1", "3.10"), "", "3.10")]
CSV = 'question,options,truth\n"Sum,\n""please""?",,0\nCafé?,3.1|3.10,3.10\n'
OBJECTS = (
    r'{"question": "Sum,\n\"please\"?", "truth": 0}',
    '{"Question ": "Café?", "choices": [3.1, 3.10], "answer": 3.10}',
)


@pytest.fixture
def read(tmp_path):
    def read(text, *options):
        (tmp_path / "batch").write_bytes(text.encode())
        return read_batch(tmp_path / "batch", options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        f"```csv\n{CSV}```\n",
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r").rstrip(),
        "My questions, of May\n\n" + CSV + ",,\n\n",
        'sep=;\n QUESTION ;Choices;Correct answer;\n"Sum,\n""please""?";;0;\n\n Café? ;3.1 | 3.10; 3.10;\n',
        'prompt\toption 1\toption 2\ttruth\n"Sum,\n""please""?"\t\t\t0\nCafé?\t3.1\t3.10\t3.10\n',
        CSV.replace("3.1|3.10", '"[3.1, 3.10]"'),
        "\ufeff" + "\r\n\r\n".join(OBJECTS),
        "[\n" + ",\n".join(OBJECTS) + "\n]\n",
    ],
)
def test_each_form_gives_the_same_rows(read, text):
    assert [replace(row, line=0) for row in read(text).rows] == ROWS


def test_a_file_at_every_limit_is_read_and_one_byte_more_is_not(read):
    largest = {"question": "q" * 64_000, "context": "c" * 256_000, "truth": "t" * 300}
    text = json.dumps(largest | dict.fromkeys(range(MOST_COLUMNS - 3))) + '\n{"question": "A?"}' * (MOST_ROWS - 1)

    assert len(read(text.ljust(MOST_BYTES)).rows) == MOST_ROWS
    with pytest.raises(Refusal, match="over 32 MB"):
        read(text.ljust(MOST_BYTES + 1))


def test_a_row_knows_its_line_and_unused_columns_are_named(read):
    assert [row.line for row in read(CSV).rows] == [2, 4]
    batch = read(json.dumps([{"question": "A?", "why": "So."}, {"question": "B?", "truth": False}], indent=1))
    assert [(row.line, row.truth) for row in batch.rows] == [(2, ""), (6, "false")] and batch.unused == ("why",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no questions"),
        ("What is 2+2?,4\n", "names a `question` column"),
        ("question,truth\nOne, or two?,1\n", "Line 2: It has 3 cells"),
        ('question,truth\nA?,1\n"B?,2\nC?,3\n', "Line 3: Its quotes do not pair up"),
        ("question,truth\n,1\nB?,2\n,3\n", "Line 2: It has no question.*\nLine 4: It has no question"),
        ('question,options\nA?,"yes, no"\n', "Line 2: .* is not two or more options"),
        ("question;truth\nA?;3,5\n", 'Line 2: The truth "3,5" can be read in two ways'),
        ("question;truth\nA?;1.234\n", "two ways"),
        ("question,answer,expected\nA?,1,2\n", "Line 2: Each of .* could be the truth"),
        ("question,truth\nA?,1\nA?,2\n", "Line 3: Line 2 has the same question"),
        pytest.param("question\n" + "x" * 200_000, "Line 2: The question has 200,000 characters", id="long"),
        pytest.param("question\n" + "A?\n" * (MOST_ROWS + 1), "at most 10,000 rows", id="many"),
        pytest.param(json.dumps(dict.fromkeys(range(MOST_COLUMNS + 1))), "at most 1,000 columns", id="wide"),
        pytest.param(json.dumps({"question": "q" * 64_001}), "limit is 64,000", id="question"),
        pytest.param(json.dumps({"question": "q", "context": "c" * 256_001}), "limit is 256,000", id="context"),
        pytest.param(json.dumps({"question": "q", "truth": "t" * 301}), "limit is 300", id="truth"),
        pytest.param("question,options\nA?," + "a|" * 100_000, "Line 2: .*options", id="options"),
        pytest.param('{"question": ' + "[" * 100_000, "nested too deeply", id="deep"),
        ('{"question": "A?"}\n{"question": B}\n', "Line 2: That is not JSON"),
        ('[{"question": "A?"},\n', "Line 2: That is not JSON"),
        ('// Mine\n{"question": "A?"}', "Line 1: That is not JSON"),
        ('["A?"]', "Line 1: That is not a JSON object"),
        ('{"question": "A?", "truth": [1, 2]}', "Line 1: Its truth is a list"),
        ('{"question": "\\ud800"}', "Line 1: The question is not valid Unicode"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_line(read, text, message):
    with pytest.raises(Refusal, match=message):
        read(text)
