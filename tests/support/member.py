"""A scripted `command` member: `member.py FOLDER` plays FOLDER/plan.json, and logs each request to FOLDER/log.

A step is a reply, or has keys that start with `_`: `_raw` output, an `_exit` code, seconds to `_sleep`, or a file
to `_wait_for`. With no step left, or no reply in the step, it drafts when it can and otherwise agrees.
"""

# Importing `json` and `pathlib` would take two thirds of its time, and it runs a thousand times.
# ruff: noqa: PTH109, PTH110, PTH123
import _json
import os
import sys
import time


class Strict:
    strict, parse_float, parse_int, parse_constant = True, float, int, float
    object_hook = object_pairs_hook = None


def loads(text):
    return _json.make_scanner(Strict)(text, 0)[0]


def dumps(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dumps(key)}: {dumps(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dumps, value)) + "]"
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    return "null" if value is None else repr(value).lower()


def usual(fields):
    if "findings" in fields:
        return {"findings": [], "body": "Nothing."}
    if "position" in fields:
        return {"body": "Because it is so.", "position": "yes"}
    if "text" in fields and "edits" not in fields:
        return {"text": "# Errors\n\nRetry three times.\n"}
    if "vote" in fields and "agree" in fields["vote"]["enum"]:
        return {"body": "I checked the bounds.", "reason": "It is bounded.", "vote": "agree"}
    return {"body": f"A point from process {os.getpid()}."}


def main(folder):
    request = loads(sys.stdin.read())
    with open(f"{folder}/log", "a+") as log, open(f"{folder}/plan.json") as planned:
        log.seek(0)
        turn, plan = len(log.readlines()), loads(planned.read())
        log.write(dumps({**request, "pid": os.getpid(), "cwd": os.getcwd(), "at": time.time()}) + "\n")
    step = plan[turn] if turn < len(plan) else {}
    time.sleep(step.get("_sleep", 0))
    give_up = time.time() + 60
    while "_wait_for" in step and not os.path.exists(step["_wait_for"]) and time.time() < give_up:
        time.sleep(0.01)
    fields = request["schema"]["properties"]
    reply = {key: value for key, value in step.items() if key[0] != "_"}
    reply = reply or {key: value for key, value in usual(fields).items() if key in fields}
    print(step.get("_raw", dumps(dict.fromkeys(fields) | reply)))
    sys.exit(step.get("_exit", 0))


if __name__ == "__main__":
    main(sys.argv[1])
