"""Turns a TOML file or options into settings, with errors that name the place and the cure."""

import io
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from seaglint.errors import SeaglintError, redact, suggest

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[int | str, ...]

MAX_BYTES = 256 * 1024
MAX_PROBLEMS = 10


def load(model: type[Model], path: Path) -> Model:
    """Read a TOML file. Paths in it are relative to its folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SeaglintError(f"{path}: a configuration file is TOML text of at most {MAX_BYTES // 1024} KB")
        text = io.StringIO(content.decode("utf-8-sig"), newline=None).read()
        table = tomllib.loads(text)
        # By way of JSON, strict validation takes a string for a path and a list for a tuple, but not "2" for 2.
        document = json.dumps(table, default=str)
        return model.model_validate_json(document, strict=True, context={"folder": path.absolute().parent})
    except OSError as error:
        raise SeaglintError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SeaglintError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    except RecursionError:
        raise SeaglintError(f"{path}: lists or tables are nested too deeply") from None
    except ValidationError as error:
        problems = [
            f"{path}:{_line_of(text, location)}: {problem}" for location, problem in _problems(model, table, error)
        ]
        raise SeaglintError(redact("\n".join(problems))) from None
    except ValueError as error:
        raise SeaglintError(f"{path}{_syntax_error(text, str(error))}") from None


def from_options(model: type[Model], options: Mapping[str, Any]) -> Model:
    """Validate keyword options."""
    try:
        return model.model_validate(options)
    except ValidationError as error:
        raise SeaglintError(redact("\n".join(problem for _, problem in _problems(model, options, error)))) from None


def with_overrides(model: type[Model], overrides: Sequence[str] | None, **options: Any) -> Model:
    """Validate `KEY=VALUE` texts over the options that are not None. A value is TOML, or else a bare string."""
    table = {key: value for key, value in options.items() if value is not None}
    for override in overrides or ():
        key, equals, text = override.partition("=")
        if not equals:
            raise SeaglintError(f"--set takes KEY=VALUE, such as flicker.max_hz=600, not {override!r}")
        *parents, leaf = key.strip().split(".")
        inner = table
        for parent in parents:
            inner = inner.setdefault(parent, {})
            if not isinstance(inner, dict):
                raise SeaglintError(f"--set {key}: {parent} already has a value")
        try:
            inner[leaf] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            inner[leaf] = text.strip()
    return from_options(model, table)


def _syntax_error(text: str, error: str) -> str:
    """The rest of a message after the file's name. The line is not quoted, since it may hold a secret."""
    place = re.search(r"at line (\d+), column (\d+)", error)
    if not place:
        return f": not valid TOML: {error}"
    line, column = map(int, place.groups())
    character = text.split("\n")[line - 1][column - 1 : column]
    if not character.isascii():
        error += f"; the character there is a {unicodedata.name(character, ascii(character)).lower()}"
    elif error.startswith("Invalid value"):
        error += '; text needs quotes, as in source = "harbour.mkv"'
    return f":{line}: not valid TOML: {error}"


def _problems(model: type[BaseModel], table: Mapping[str, Any], error: ValidationError) -> list[tuple[Location, str]]:
    """One sentence for each faulty key. An unknown key hides missing ones, since it is often one of them misspelt."""
    details = error.errors()
    if any(detail["type"] == "extra_forbidden" for detail in details):
        details = [detail for detail in details if detail["type"] != "missing"]
    found: dict[Location, list[str]] = {}
    for detail in details:
        location = _present(table, detail["loc"])
        if detail["type"] == "extra_forbidden":
            problem = f"unknown key; {_nearest_key(model, location)}"
        elif detail["type"] == "missing":
            problem = f"'{detail['loc'][-1]}' is missing"
        else:
            problem = detail["msg"].removeprefix("Value error, ").replace("an object", "a table")
            problem = problem.removeprefix("Input ").removeprefix("String ")
        found.setdefault(location, []).append(problem)
        if len(found) == MAX_PROBLEMS:
            break
    return [
        (location, ": ".join(filter(None, [".".join(map(str, location)), ", or ".join(dict.fromkeys(problems))])))
        for location, problems in found.items()
    ]


def _present(table: Any, location: Location) -> Location:
    """The part of a location that the table holds."""
    for depth, key in enumerate(location):
        if not isinstance(table, dict | list):
            return location[:depth]
        try:
            table = table[key]  # type: ignore[index]
        except (LookupError, TypeError):
            return location[:depth]
    return location


def _line_of(text: str, location: Location) -> int:
    """The line that defines a key, found by bisection: `tomllib` keeps no positions."""
    lines = text.split("\n")
    low, high = 0, len(lines)  # the first `low` lines lack the key, and the first `high` hold it
    while high - low > 1:
        middle = (low + high) // 2
        for end in range(middle, min(high, middle + 100) + 1):  # a value may span lines
            try:
                holds = _present(tomllib.loads("\n".join(lines[:end]) + "\n"), location) == location
                break
            except tomllib.TOMLDecodeError:
                holds = True
        low, high = (low, middle) if holds else (middle, high)
    return high


def _tables(model: type[BaseModel], location: Location = ()) -> Iterator[tuple[Location, type[BaseModel]]]:
    """Every table under a model. In a location, "*" stands for any name or index."""

    def within(annotation: Any, place: Location) -> Iterator[tuple[Location, type[BaseModel]]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield from _tables(annotation, place)
        for argument in get_args(annotation):
            yield from within(argument, (*place, "*") if get_origin(annotation) in (dict, tuple, list) else place)

    yield location, model
    for name, field in model.model_fields.items():
        yield from within(field.annotation, (*location, name))


def _nearest_key(model: type[BaseModel], location: Location) -> str:
    *parents, key = location
    tables = dict(_tables(model))
    here: list[str] = []
    for place, table in tables.items():
        if len(place) == len(parents) and all(a in ("*", b) for a, b in zip(place, parents, strict=True)):
            here = list(table.model_fields)
    advice = suggest(str(key), here)
    homes = [place for place, table in tables.items() if key in table.model_fields]
    if homes and not advice.endswith("?"):
        return f"did you mean '{'.'.join(map(str, (*homes[0], key))).replace('*', 'NAME')}'?"
    return advice
