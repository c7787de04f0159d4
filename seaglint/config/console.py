"""Settings of the browser console."""

from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from seaglint.config.addresses import is_loopback
from seaglint.config.base import Settings

DEFAULT_PORT = 8556


class ConsoleSettings(Settings):
    enabled: bool = True
    """Serve the browser console."""
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. Any but a loopback address needs a token."""
    port: int | None = Field(None, ge=0, le=65535)
    """Default: 8556, or a free port if that is taken. 0 is any free port."""
    token: SecretStr | None = None
    """The secret that a browser must give, of 16 to 256 characters."""

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not 16 <= len(token) <= 256:
            raise ValueError("a token needs 16 to 256 characters")
        return token

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if self.enabled and self.token is None and not is_loopback(self.host):
            raise ValueError(f"other machines can reach a console on {self.host}, so it needs a token")
        return self
