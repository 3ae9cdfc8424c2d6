"""Tool arguments: flat schemas that every client can carry, read in whatever form models send them."""

import json
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from moothall.rules.limits import check_items
from moothall.rules.refusal import Refusal
from moothall.rules.text import quoted


def _as_text(value: object) -> object:
    """A body of `42` or `[1,2]` is that text, whether or not the client quoted it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _as_list(value: object) -> object:
    if isinstance(value, str):
        try:
            decoded = json.loads(value) if value.strip() else []
        except (ValueError, RecursionError):
            return [value]
        value = decoded if isinstance(decoded, list | dict) else value
    items = value if isinstance(value, list) else [value]
    check_items("items in a list", len(items))
    return items


def _as_names(value: object) -> object:
    if isinstance(value, str) and not value.lstrip().startswith("["):
        value = [name for part in value.replace("，", ",").split(",") if (name := part.strip())]
    return _as_list(value)


def as_object(value: object) -> object:
    return items[0] if isinstance(value, str) and isinstance(items := _as_list(value), list) and items else value


def _as_word(value: object) -> object:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Listed = BeforeValidator(_as_list)
Names = Annotated[tuple[Text, ...], BeforeValidator(_as_names)]
AnyCase = BeforeValidator(_as_word)

_KEPT = ("type", "description", "enum", "required")


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, given: dict[str, Any]) -> Self:
        """Null means left out, and so does an empty string where no text is wanted."""
        check_items("arguments", len(given))
        kept = {
            name: value
            for name, value in given.items()
            if value is not None and (value != "" or not cls._is_optional(name))
        }
        try:
            return cls.model_validate(kept)
        except ValidationError as error:
            errors = error.errors(include_url=False)
            raise cls._refusal(min(errors, key=lambda each: each["type"] != "extra_forbidden")) from None

    @classmethod
    def flat_schema(cls) -> dict[str, JsonValue]:
        schema = cls.model_json_schema()
        return {key: value for key, value in _flatten(schema, schema.get("$defs", {})).items() if key != "description"}

    @classmethod
    def _is_optional(cls, name: str) -> bool:
        return any((field.alias or own) == name and not field.is_required() for own, field in cls.model_fields.items())

    @classmethod
    def _refusal(cls, error: ErrorDetails) -> Refusal:
        name = ".".join(str(part) for part in error["loc"])
        if error["type"] == "extra_forbidden":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            near = get_close_matches(name[:60], known, 1)
            fix = f"Did you mean {near[0]}?" if near else f"It takes: {', '.join(known)}."
            return Refusal("bad_argument", f"This tool has no argument {quoted(name)}.", fix)
        if error["type"] == "missing":
            return Refusal("bad_argument", f"{name} is missing.", "Give it.")
        return Refusal("bad_argument", f"{name} cannot be {quoted(str(error['input']))}.", f"{error['msg']}.")


def _flatten(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, JsonValue]:
    """No references, unions, titles or defaults: clients drop or choke on them, and users pay for them."""
    if "$ref" in schema:
        inlined = {**definitions[schema["$ref"].rpartition("/")[2]], "description": schema.get("description")}
        return _flatten(inlined, definitions)
    schema = {**next(iter(schema.get("anyOf", [])), {}), **schema}
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    flat: dict[str, JsonValue] = {key: schema[key] for key in _KEPT if schema.get(key)}
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions)
    if "properties" in schema:
        flat["properties"] = {name: _flatten(field, definitions) for name, field in schema["properties"].items()}
    return flat
