"""The `[model]` table. It is personal: neither a team nor a repository may set it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from timonel.settings.section import AnyCase, Section, Words


class ModelSettings(Section):
    provider: AnyCase[Literal["off", "host", "command", "judge"]] = Field(
        "off", description="`host` is your agent's own model, and `judge` the endpoint in `[audit.judge]`."
    )
    name: str | None = Field(None, description="For `host` and `judge`. Unset: a cheap one, or the judge's.")
    command: Words = Field((), description="A program and its arguments. It reads stdin and prints a reply.")
    daily_limit: int = Field(300, ge=0, description="Calls a day. 0: no limit.")

    @model_validator(mode="after")
    def _has_command(self) -> Self:
        if self.provider == "command" and not self.command:
            raise ValueError('It needs a command, such as command = ["llm"]')
        return self
