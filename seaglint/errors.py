"""The errors that users are meant to read."""

import difflib
import importlib
import re
from collections.abc import Iterable
from types import ModuleType


class SeaglintError(Exception):
    """A mistake or fault that one message explains. Commands print it without a traceback."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SeaglintError(
            f"{purpose} needs the '{extra}' extra: run pip install '.[{extra}]' in Seaglint's folder ({error})"
        ) from error


def redact(text: str) -> str:
    """Hide the passwords of the URLs in a text, whether before the host or in the query."""
    text = re.sub(r"(://[^\s/:]*):\S*@", r"\1:***@", text)
    return re.sub(r"(?i)([?&;/_](?:password|passwd|pass|pwd|passphrase|token|key|auth)=)[^&\s]*", r"\1***", text)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else all of them."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
