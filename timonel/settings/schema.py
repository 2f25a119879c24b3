"""The shape of config.toml."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from timonel.settings.gates import GateSettings, complete_gates
from timonel.settings.section import AnyCase, Section, Words, lower_keys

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


class ModelSettings(Section):
    """Personal: neither a team nor a repository may set it."""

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


class ProjectSettings(Section):
    aliases: Words = Field((), description="Other names that select the project in a message.")
    path: str | None = Field(None, description="The project's folder.")
    board: str | None = Field(
        None,
        description="The board's title or id. A Markdown board may also be a file or a folder, "
        "from the vault or absolute. Unset: the project's name.",
    )
    shared: bool = Field(
        False, description="Let chat members who are not owners use its board, checkpoint and lessons."
    )
    checks: dict[str, str] = Field(
        {}, description="Shell commands by name, for the stop gate, `needs.check` and witnessing a lesson."
    )
    stop_checks: Words = Field((), description="The checks that the stop gate may run.")
    skip_rules: Words = Field((), description="The ids of rules that do not apply in this project.")


class PreflightSettings(Section):
    envelope_chars: int = Field(4000, ge=500, description="The size of `context_envelope`.")
    brief_chars: int = Field(2000, ge=500, le=9000, description="The size of the brief that hooks inject.")


class LessonSettings(Section):
    trust: AnyCase[Literal["witnessed", "declared"]] = Field(
        "witnessed", description="`declared` activates a lesson on a permitted source alone."
    )
    check_timeout_ms: int = Field(
        300_000, gt=0, description="How long a check may run to witness a lesson, or for `needs.check`."
    )
    embedding_model: str | None = Field(
        None, description='With the `semantic` extra. Unset: a multilingual model. `""`: off.'
    )


class HookSettings(Section):
    on_failure: AnyCase[Literal["allow", "block"]] = Field(
        "allow", description="What a turn or a tool call gets when Timonel itself fails."
    )
    block_scheduled: bool = Field(False, description="Halt scheduled jobs on BLOCK too.")
    owners: Words = Field(
        (), description="Chat members, as `platform:id` or `id`, who may change things. Empty: all."
    )

    def is_owner(self, sender: str) -> bool:
        """Whoever sits at the user's own terminal, and so has no `sender`, always is."""
        owners, sender = {owner.casefold() for owner in self.owners}, sender.casefold()
        return not sender or not owners or not owners.isdisjoint((sender, sender.partition(":")[2]))


class TeamSettings(Section):
    share_observations: bool = Field(True, description="Sync observations, which hold code, and counts.")
    sync_seconds: int = Field(60, ge=0, description="The pause between background syncs. 0: by hand only.")


class StoreSettings(Section):
    retention_days: int = Field(
        90, ge=0, le=36_500, description="How long runs and audits are kept. 0: for ever."
    )


class Settings(Section):
    vault: str | None = Field(None, description="The vault's folder. Unset: `vault/` in the home.")
    language: AnyCase[Literal["en", "es", "pt"]] | None = Field(
        None,
        description="The language of what you read in a conversation. Unset: the host's, else the locale's.",
    )
    projects: dict[str, ProjectSettings] = Field({})
    gates: Annotated[dict[str, GateSettings], BeforeValidator(lower_keys)] = Field({})
    preflight: PreflightSettings = Field(default_factory=PreflightSettings.model_construct)
    lessons: LessonSettings = Field(default_factory=LessonSettings.model_construct)
    audit: AuditSettings = Field(default_factory=AuditSettings.model_construct)
    model: ModelSettings = Field(default_factory=ModelSettings.model_construct)
    hooks: HookSettings = Field(default_factory=HookSettings.model_construct)
    team: TeamSettings = Field(default_factory=TeamSettings.model_construct)
    store: StoreSettings = Field(default_factory=StoreSettings.model_construct)

    @field_validator("gates")
    @classmethod
    def _gates_are_usable(cls, gates: dict[str, GateSettings]) -> dict[str, GateSettings]:
        complete_gates(gates)
        return gates

    @model_validator(mode="after")
    def _names_are_unambiguous(self) -> Self:
        owners: dict[str, str] = {}
        for project, settings in self.projects.items():
            for name in (project, *settings.aliases):
                if (other := owners.setdefault(name.casefold(), project)) != project:
                    raise ValueError(f"projects.{other} and projects.{project} share {name!r}. Rename one")
        return self

    @model_validator(mode="after")
    def _lent_endpoint_is_personal(self) -> Self:
        """Each file is also checked alone, so a team's endpoint cannot stand in."""
        if self.model.provider == "judge" and not self.audit.judge:
            raise ValueError('model.provider is "judge", but this file has no [audit.judge]. Add one')
        return self

    @cached_property
    def live_gates(self) -> dict[str, GateSettings]:
        return complete_gates(self.gates)

    def project(self, name: str) -> ProjectSettings:
        return self.projects.get(name) or ProjectSettings.model_construct()

    def variable_names(self) -> list[str]:
        """The environment variables that these settings refer to, which hosts must forward."""
        names = {name for gate in self.gates.values() for name in gate.variable_names()}
        if self.audit.judge and self.audit.judge.api_key_env:
            names.add(self.audit.judge.api_key_env)
        return sorted(names)
