"""The base of all settings."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Settings(BaseModel):
    """Frozen, and refuses unknown keys. A field's docstring is its description."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / os.path.expanduser(path)  # `Path`'s raises on "~name"


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path, relative to the configuration file."""
