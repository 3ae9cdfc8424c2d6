"""Where an API member's requests go, and which key goes with them."""

import os
from dataclasses import field
from urllib.parse import urlsplit

from moothall.members.config import Kind, MemberConfig
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.settings import config_path, is_address


@frozen
class Vendor:
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    window: int  # tokens, for a model that the price list does not know
    max_tokens: int | None = None  # of a reply; None where the server's own default is the model's whole limit


VENDORS: dict[Kind, Vendor] = {
    "anthropic": Vendor("https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",), 200_000, 32_000),
    "openai": Vendor("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), 128_000),
    "google": Vendor(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        128_000,
    ),
    "openrouter": Vendor(
        "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ("OPENROUTER_API_KEY",), 32_000, 16_000
    ),
    "perplexity": Vendor("https://api.perplexity.ai", "PERPLEXITY_BASE_URL", ("PERPLEXITY_API_KEY",), 128_000, 16_000),
}


@frozen
class Endpoint:
    url: str
    official: bool  # the vendor's own host, where its prices apply
    foreign: bool  # gets nothing that the environment holds for OpenAI or Anthropic, but the member's own key
    key: str = field(repr=False)  # empty for a server that needs none
    key_source: str  # where the user keeps the key, for messages

    @property
    def key_fix(self) -> str:
        if self.key:
            return f"Check the key in {self.key_source}, and what it is allowed to use."
        return f"Give this member api_key_env or api_key in {config_path()}."


def key_variable(kind: Kind) -> str:
    """The variable that holds a key for this vendor, or empty if none does."""
    return next((name for name in VENDORS[kind].key_variables if os.environ.get(name, "").strip()), "")


def find_endpoint(name: str, config: MemberConfig) -> Endpoint:
    vendor = VENDORS[config.kind]
    url = (config.base_url or os.environ.get(vendor.url_variable) or vendor.url).rstrip("/")
    if not is_address(url):
        raise Refusal(
            "bad_address", f"{vendor.url_variable} is not a plain http or https address.", "Mend or unset it."
        )
    official = urlsplit(url)[:2] == urlsplit(vendor.url)[:2]
    variable = config.api_key_env
    elsewhere = bool(config.base_url) and not official
    if not variable and not elsewhere:
        # The vendor's key goes to the vendor, or where the variable beside it says; never to a base_url unasked.
        variable = key_variable(config.kind) or vendor.key_variables[0]
    if config.api_key:
        key, source = config.api_key.get_secret_value().strip(), f"api_key in {config_path()}"
    else:
        key, source = os.environ.get(variable, "").strip(), variable
    if not key and (official or config.api_key_env):
        fix = f"Set {source}, or put api_key under [members.{name}] in {config_path()}."
        raise Refusal("no_key", f"{name} needs a key, and {source} is not set.", fix)
    if not (key.isascii() and key.isprintable()):
        raise Refusal("no_key", f"{source} holds characters that no key has.", "Copy the key again.")
    # OpenRouter is reached through OpenAI's SDK.
    return Endpoint(url, official, elsewhere or config.kind == "openrouter", key, source if key else "")
