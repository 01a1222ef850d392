"""What every finished job saves, whatever else it holds."""

import operator
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    list_price: bool = True
    """False where a server of the user's choosing answered, so the provider's price is no guide."""
    model: str = Field(default="", exclude_if=operator.not_)
    """PROVIDER:NAME, for a model that a study has given another name."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            list_price=self.list_price and other.list_price,
            model=self.model or other.model,
        )


class Result(BaseModel):
    stored_as: ClassVar[str] = "Result"
    """Its kind in a run's folder. Saved runs depend on it, so it never changes."""

    format: Literal[1] = 1
    key: str = ""
    """A hash of the setup and the repeat: everything that produced the result."""
    error: str | None = None
    usage: dict[str, Usage] = {}
    """By model."""
    served: dict[str, list[str]] = Field(default={}, exclude_if=operator.not_)
    """By model: the versions that its server said it ran, such as gpt-4o-2024-08-06."""
    started: str = ""
    seconds: float = 0
    setup_hash: str = ""
    setup: dict[str, Any] = Field(default={}, exclude=True, repr=False)
    """Saved once for all its repeats, under `setup_hash`."""

    @property
    def keeps_journal(self) -> bool:
        """Whether another try must replay this one as far as it got, and not start afresh."""
        return False

    @property
    def tokens(self) -> int:
        return sum(usage.tokens for usage in self.usage.values())
