"""What counts as a secret: the files that no member may read, and the keys that no message may show."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import translate
from pathlib import Path

# Names of files or folders, at any depth.
SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.p8", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".vault-token"),
    *(".credentials", "*credentials.json", "credentials.toml", "credentials.yml", "credentials.yaml"),
    *("secrets.json", "secrets.toml", "secrets.yml", "secrets.yaml", ".secrets"),
    *("client_secret*.json", "service-account*.json", "*.tfvars", "*.tfstate", "*.tfstate.backup", "kubeconfig"),
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube"),
)
TEMPLATE_NAMES = (".env.example", ".env.sample", ".env.template", ".env.dist")
# Sign-ins that tools keep under the home folder, by names that are harmless elsewhere.
HOME_SECRETS = (
    *(".claude", ".claude.json", ".gemini"),
    *(".config/gh", ".config/gcloud", ".docker/config.json", ".cargo/credentials.toml"),
    # Where `install` may put a hall's key or a database's password.
    *(".cursor/mcp.json", ".config/Claude", ".local/share/moothall/passwords"),
    *("Library/Application Support/Claude", "Library/Application Support/moothall/passwords"),
)
# A repository's own folder has every secret that was ever committed, and may have a token in a remote's address.
HISTORY_NAMES = (".git", ".hg", ".jj", ".svn", ".bare")
DEPENDENCY_FOLDERS = frozenset({*HISTORY_NAMES, "node_modules", "site-packages", "__pycache__"})

_SECRET_NAME = re.compile("|".join(map(translate, SECRET_NAMES)), re.IGNORECASE)
_SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|HEADER", re.IGNORECASE)
_HALLS_OWN = re.compile(r"MOOTHALL_\w*(KEY|SECRET|TOKEN|PASSWORD)\w*|PGPASSWORD|PGPASSFILE")
_KEY = re.compile(r"\b(?:sk-|AIza|ya29\.|eyJ)[\w.*-]{8,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@]+(?=@)")
# Only what is surely a key, since what is hidden in code cannot be reviewed. The issuer's prefix stays.
_ISSUED = re.compile(
    r"(?:\b|(?<=\\n))(?:(sk-)(?=[\w-]{0,60}?(?:[A-Za-z0-9]{20}|[a-f0-9]{12}))[\w-]{32,}"
    r"|([sr]k_live_|pplx-)[A-Za-z0-9]{24,}|(gh[pousr]_|hf_|npm_|mh_)[A-Za-z0-9]{34,}|(github_pat_)\w{80,}"
    r"|(glpat-|AIza|pypi-AgE|xox[abprs]-(?=[0-9]))[\w-]{20,}|(AKIA|ASIA)[A-Z2-7]{16}\b)",
    re.ASCII,
)
# Long lines of base64 near a private key's armour. A hunk may show one end of it alone, or two keys between the ends.
_ARMOUR = r"PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = r"(?<!\\)[A-Za-z0-9][A-Za-z0-9+/]{55,}+=*+"
_BLOCK = re.compile(rf"(?:{_ARMOUR}|{_KEY_LINE})(?:.{{0,200}}?(?:{_ARMOUR}|{_KEY_LINE}))*+", re.DOTALL)
_LAST_LINE = r"(?<!\\)[A-Za-z0-9][A-Za-z0-9+/]{11,}+=*+(?=.{0,40}-----END )"
_HIDDEN = "[hard-coded key, hidden]"


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.match(name)) and name not in TEMPLATE_NAMES


def walk(folder: Path) -> Iterator[Path]:
    """Every file of a project, its dependencies aside. A folder of secrets is yielded whole."""
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in sorted([*files, *filter(is_secret, folders)]))
        folders[:] = sorted(name for name in folders if name not in DEPENDENCY_FOLDERS and not is_secret(name))


def without_keys(code: str) -> str:
    """Code with a marker for each key in it, so that a reviewer can still report one. Lines keep their numbers."""
    if "PRIVATE KEY" in code:
        code = _BLOCK.sub(_without_private_key, code)
    return _ISSUED.sub(lambda key: key[key.lastindex or 0] + _HIDDEN, code)


def _without_private_key(block: re.Match[str]) -> str:
    is_key = re.search(_ARMOUR, block[0]) and re.search(_KEY_LINE, block[0])
    return re.sub(f"{_KEY_LINE}|{_LAST_LINE}", _HIDDEN, block[0], flags=re.DOTALL) if is_key else block[0]


def hidden_in(folder: Path) -> Iterator[Path]:
    """The secrets and histories of a project and its dependencies. A folder is yielded whole."""
    for parent, folders, files in os.walk(folder):
        hidden = {name for name in (*files, *folders) if is_secret(name) or name in HISTORY_NAMES}
        yield from (Path(parent, name) for name in hidden)
        folders[:] = (name for name in folders if name not in hidden)


def secrets_at_home(home: Path) -> list[Path]:
    named = [path for path in home.glob("*") if is_secret(path.name)]
    return [*named, *(home / name for name in HOME_SECRETS)]


def without_halls_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """For a child: nothing that opens the hall or its database, unless the member was given a value of its own."""

    def opens_hall(name: str, value: str) -> bool:
        return bool(_HALLS_OWN.fullmatch(name)) or (name == "MOOTHALL_DB" and "://" in value)

    return {name: value for name, value in env.items() if not opens_hall(name, value) or value != os.environ.get(name)}


def redact(text: str, env: Mapping[str, str]) -> str:
    """Hide the keys that `env` holds, and anything shaped like a key."""
    keys = [value for name, value in env.items() if len(value) >= 8 and _SECRET_VARIABLE.search(name)]
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, "[hidden]")
    return _KEY.sub("[hidden]", text)
