"""Keys that are written into code, in the forms that code and diffs give them."""

from base64 import b64encode
from random import Random
from textwrap import wrap

import pytest

from moothall.secrecy import without_keys

OLD, NEW = (wrap(b64encode(Random(seed).randbytes(160)).decode(), 64) for seed in (1, 2))
BEGIN, END = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
FORMS = {
    "plain": [BEGIN, *NEW, END],
    "replaced in a diff": [BEGIN, *(f"-{line}" for line in OLD), *(f"+{line}" for line in NEW), END],
    "in a hunk that begins inside it": [*NEW, END, "x = 1"],
    "in a hunk that ends inside it": ["x = 1", BEGIN, *NEW[:2]],
    "bytes": [f'    b"{line}\\n"' for line in (BEGIN, *NEW, END)],
    "appended": [f'    pem.append("{line}");' for line in (BEGIN, *NEW, END)],
    "json": ["\\n".join([BEGIN, *NEW, END])],
    "pgp": [line.replace("PRIVATE KEY", "PGP PRIVATE KEY BLOCK") for line in (BEGIN, "", *NEW, END)],
}
ORDINARY = [
    f'BEGIN = "{BEGIN}"\nprivateKeyFooter = "{END}"\nshouldRejectAKeyThatHasNoHeaderOrFooterLine()',
    f'BEGIN = "{BEGIN}"\n#{"=" * 130}\n{"/" * 130}',
    f'BEGIN = "{BEGIN}"\n' + "x = 1\n" * 40 + f'LOGO = "{NEW[0]}"',
    "hf_tokenizerConfigurationLoader = npm_packageManagerVersionNumber + github_pat_expiration_warning_days",
    "git switch sk-1234-fix-the-login-redirect-after-timeout  # with xoxb-your-bot-token-goes-here",
]


@pytest.mark.parametrize("form", FORMS)
def test_no_line_of_a_private_key_is_left_and_the_code_around_it_is(form):
    code = "\n".join(FORMS[form])
    hidden = without_keys(code)

    assert [line for line in NEW if line[4:] in hidden] == []
    for kept in "\n", "\\n", '"', "append":
        assert hidden.count(kept) == code.count(kept)


@pytest.mark.parametrize(
    ("prefix", "rest"),
    [
        *((prefix, NEW[0].replace("+", "a").replace("/", "b")[:36]) for prefix in ("sk-", "ghp_", "hf_", "AIza")),
        ("sk-", "lf-1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed"),
        ("github_pat_", "11AB" * 21),
        ("xoxb-", "1234567890-1234567890-abcdEFGH"),
    ],
)
def test_a_key_keeps_only_its_issuers_prefix(prefix, rest):
    assert without_keys(f'"Key:\\n{prefix}{rest}"') == f'"Key:\\n{prefix}[hard-coded key, hidden]"'


@pytest.mark.parametrize("code", ORDINARY)
def test_code_that_only_resembles_a_key_is_left_alone(code):
    assert without_keys(code) == code
