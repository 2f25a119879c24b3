"""The tools' arguments. Each class's docstring is the description that a model reads."""

import json
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from timonel.learning.rule_language import RULE_LANGUAGE


def _decoded(value: Any) -> Any:
    """Some hosts send lists and objects as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _tags(value: Any) -> Any:
    value = _decoded(value)
    return [tag.strip() for tag in value.split(",") if tag.strip()] if isinstance(value, str) else value


Tags = Annotated[list[str], BeforeValidator(_tags)]
_from_text = BeforeValidator(lambda value: _decoded(value) or {})
RuleDraft = Annotated[dict[str, Any] | SkipJsonSchema[list[dict[str, Any]]], _from_text]


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    with_hooks: ClassVar[str] = ""  # the description, if it differs where hooks do the tool's job
    with_model: ClassVar[str] = ""  # and where a lent model does
    always_loaded: ClassVar[bool] = False  # a host that shows only tools' names must describe this one

    # Hooks put in the real one. The model is not shown it, because it would invent one.
    session_id: SkipJsonSchema[str] = Field("", max_length=200)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value is not None or name == "state"}


class AssertGates(Arguments):
    """Call first on every user message. Returns relevant lessons, the project's checkpoint and open cards. \
PASS: go on. WARN: go on and tell the user. BLOCK: stop, and tell the user the gate's message."""

    with_hooks = "Hooks already run the gates on each message, and send you the result. This runs them again."

    message: str = Field(description="The user's message")
    session_id: str = Field(description="Keep one id for the whole conversation")
    sender: str = "user"
    project: str = Field("", description="Only if the user named one")


class CheckGate(Arguments):
    """The latest state of one gate: 1a lessons, 1b checkpoint, 1e task board."""

    name: str
    session_id: str


class CompleteGate(Arguments):
    """Clear a gate's BLOCK or WARN for this conversation, once its cause is resolved or the user says so."""

    name: str
    session_id: str
    reason: str = ""


class GetCheckpoint(Arguments):
    """A project's saved state and its version."""

    project: str


class SetCheckpoint(Arguments):
    """Save a project's state, so that the next conversation can resume. On conflict, merge and try again."""

    project: str
    state: Any = Field(description="Any JSON value: goal, progress, next steps")
    expected_version: Annotated[
        int | SkipJsonSchema[None], BeforeValidator(lambda v: None if v == "" else v)
    ] = Field(None, description="The version that you read, or 0 if none. Omit to overwrite")


class ConsultarSentinela(Arguments):
    """Before a task, get the corrections and confirmations that bear on it, best first."""

    with_hooks = "Search the saved corrections and confirmations. Hooks already send those about a message."

    agente: str = Field(description="Your name")
    tarefa: str = Field(description="The task", max_length=1_000_000)
    tags: Tags = Field([], max_length=100)
    project: str = ""


class ReportarResultado(Arguments):
    """Record a lesson when the user approves a way of working, or a named check settles it. For a \
correction, prefer remember. Your own opinion, or mere thanks, is no verdict."""

    agente: str = Field(description="Your name")
    tarefa: str = Field(description="What was asked")
    resultado: str = Field(description="What happened")
    veredito: str = Field(description="sucesso or erro")
    detalhe: str = Field(description="The lesson, as advice for next time")
    fonte_veredito: str = Field(
        description="chairman_corrigiu (the user corrected), chairman_aprovou (approved) or metrica_objetiva"
    )
    tags: Tags = Field([])
    braco: str = Field("", description="Work area")
    project: str = ""
    evidencia: str = Field("", description="The user's exact words; for metrica_objetiva, the check's name")
    regra: RuleDraft = Field({}, description="A rule, as for remember")


class Remember(Arguments):
    """Record a correction from the user, so that the mistake cannot happen again. Call it as soon as they \
say how to work in a way that outlasts this task ("we use pnpm here", "why is that mocked?"), even if you \
also write to your own memory: only a rule here stops the call. Not for one-off instructions or thanks. \
Give the rule in the same call. If the reply names a fault, mend it and call once more. Timonel asks the \
user itself."""

    with_model = (
        "Record a correction from the user, with a rule that stops the mistake. Call it only when Timonel or "
        "the user asks you to. If the reply names a fault, mend it and call once more."
    )
    always_loaded = True

    lesson: str = Field(description="An instruction for next time, in their language")
    quote: str = Field(description="The user's sentence, exactly as typed")
    rule: RuleDraft = Field({}, description=RULE_LANGUAGE)
    always: bool = Field(False, description="Only if it bears on every message, as tone does")
    replaces: str = Field("", description="The id of a lesson that the user changes", max_length=300)
    retire: bool = Field(False, description="With replaces: they want it gone")


class DraftRules(Arguments):
    """Only when the user asks you to draft rules for imported standards. Call it empty to get them."""

    rules: Annotated[dict[str, Any], _from_text] = Field({}, description="A rule for each standard's id")


class SessionBrief(Arguments):
    """The corrections and confirmations of the last few days, newest first."""

    braco: str = Field("", description="Work area")
    dias: int = Field(7, ge=0)
    project: str = ""


class AuditChange(Arguments):
    """Before writing a file, check its whole new content against the team's standards. \
On BLOCK, apply each finding's fix first."""

    with_hooks = "Check a file's content against the team's standards. Hooks already check each write."

    path: str
    content: str


def input_schema(model: type[Arguments]) -> dict[str, Any]:
    """Without the titles and empty defaults, which cost tokens and say nothing."""
    schema = model.model_json_schema()
    properties = {
        name: {
            key: value
            for key, value in field.items()
            if key in ("type", "items", "description") or (key == "default" and value)
        }
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def explain(error: ValidationError) -> str:
    """Names the arguments and not their values, which may hold anything."""
    faults = (f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors()[:5])
    return f"{'; '.join(faults)}. Mend the arguments and call again."
