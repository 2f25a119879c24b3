"""The `[audit]` and `[audit.judge]` tables."""

from typing import Literal, Self

from pydantic import Field, model_validator

from timonel.settings.section import AnyCase, Section, Words

Provider = Literal["custom", "openai", "xai", "mistral", "anthropic", "ollama"]


class JudgeSettings(Section):
    provider: AnyCase[Provider] = Field("custom", description="Each but `custom` presets `base_url`.")
    base_url: str | None = Field(None, description="An OpenAI-compatible endpoint.")
    model: str = Field(min_length=1, description="The model's name at that endpoint.")
    api_key_env: str | None = Field(None, description="The environment variable that holds the key.")
    api_key_file: str | None = Field(None, description="A file that holds the key, if no variable does.")
    timeout_ms: int = Field(8000, gt=0, le=60_000, description="The deadline. 25,000 for `ollama`.")
    daily_limit: int = Field(100, ge=0, description="Calls a day. 0: no limit.")

    @property
    def address(self) -> str:
        """Where its key would go."""
        return self.base_url.rstrip("/") if self.base_url else self.provider

    @model_validator(mode="after")
    def _has_endpoint(self) -> Self:
        if self.provider == "custom" and not self.base_url:
            raise ValueError("It needs a base_url, or a provider that presets one")
        if self.base_url and not self.base_url.startswith(("http://", "https://")):
            raise ValueError("Its base_url must start with https:// or http://")
        return self


class AuditSettings(Section):
    enabled: bool = Field(True, description="Self-protection stays on either way.")
    mode: AnyCase[Literal["blocking", "advisory"]] = Field(
        "blocking", description="`advisory` turns BLOCK into WARN."
    )
    match_tools: Words = Field((), description="Tools to audit. Empty: all that write or run a command.")
    skip_patterns: Words = Field((), description="Paths not to audit, in gitignore syntax.")
    max_diff_lines: int = Field(200, gt=0, description="Bounds what the judge sees. Rules see everything.")
    judge: JudgeSettings | None = None
