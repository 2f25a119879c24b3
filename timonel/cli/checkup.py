"""`timonel doctor`'s checks of Timonel's own parts. An error that one raises already names its remedy."""

import os
from contextlib import closing

import anyio

from timonel.app import App
from timonel.core.pause import as_shown, paused_until
from timonel.policy.listing import conflict_in_words
from timonel.policy.policies import skip_problems, tool_problems
from timonel.settings.places import is_disabled
from timonel.store import schema
from timonel.turns.housekeeping import tidy
from timonel.util.diagnosis import Diagnosis
from timonel.util.text import count
from timonel.vault.embeddings import Embeddings, chosen_model

_MODEL_SECONDS = 120


async def check_settings(app: App) -> list[Diagnosis]:
    core = app.core
    loaded, path = core.settings_source.load(), core.places.settings
    checks = [
        Diagnosis("settings", True, str(path) if path.exists() else f"the defaults; there is no {path}")
    ]
    if loaded.user_problem:
        checks = [Diagnosis("settings", False, loaded.user_problem)]
    if loaded.trust_problem:
        checks.append(Diagnosis("trust", False, loaded.trust_problem))
    if loaded.team_problem:
        checks.append(Diagnosis("team settings", False, loaded.team_problem, "Mend the file, and sync."))
    for name, project in loaded.settings.projects.items():
        key = f"projects.{name}"
        if project.path and not core.places.resolve(project.path).is_dir():
            checks.append(Diagnosis(key, False, f"there is no folder {project.path}", f"Mend {key}.path."))
        if unknown := [check for check in project.stop_checks if check not in project.checks]:
            checks.append(
                Diagnosis(key, False, f"stop_checks names {unknown[0]!r}", f"Add it to {key}.checks.")
            )
    checks += [
        Diagnosis("audit.match_tools", False, problem) for problem in tool_problems(loaded.settings.audit)
    ]
    if is_disabled(core.env):
        checks.append(
            Diagnosis("blocking", False, "TIMONEL_DISABLE is set", "Unset it, and restart the host.")
        )
    if until := paused_until(core):
        checks.append(Diagnosis("blocking", True, f"paused until {as_shown(until)}", "Run `timonel resume`."))
    return checks


async def check_store(app: App) -> list[Diagnosis]:
    store, places = app.core.store, app.core.places
    await store.write(tidy)
    if not await store.read(schema.is_sound):
        return [
            Diagnosis(
                "database", False, f"{places.database} is damaged", "Move it aside, and a new one is made."
            )
        ]
    checks = [Diagnosis("database", True, str(places.database))]
    if not os.access(places.audit_log if places.audit_log.exists() else places.home, os.W_OK):
        checks.append(Diagnosis("log", False, f"{places.audit_log} is read-only", "Make it writable."))
    return checks


async def check_vault(app: App) -> list[Diagnosis]:
    listing, folder = await app.auditor.listing(), app.core.vault_folder
    snapshot = listing.library.snapshot
    chosen = app.core.places.vault_override or app.core.settings.vault
    stand_ins = [
        Diagnosis("last good", False, problem) for problem in (await app.auditor.in_force()).problems
    ]
    if chosen and not folder.is_dir():
        remedy = "Create it, or mend the setting `vault`."
        return [Diagnosis("vault", False, f"there is no folder {folder}", remedy), *stand_ins]
    checks = [Diagnosis("vault", True, f"{count(len(snapshot.notes), 'note')} in {folder}"), *stand_ins]
    checks += [
        Diagnosis("note", False, f"{it.path}: {it.cause}", "Mend that file.")
        for it in (*snapshot.problems, *app.lessons.problems)
    ]
    remedy = "Mend the rule. Until then it is not enforced."
    checks += [Diagnosis(f"rule {name}", False, cause, remedy) for name, cause in listing.broken()]
    remedy = "Change one with `timonel lessons edit ID`, or end it with `timonel lessons retire ID`."
    return checks + [
        Diagnosis("conflict", False, conflict_in_words(it), remedy) for it in listing.conflicts()
    ]


async def check_repositories(app: App) -> list[Diagnosis]:
    """Checks the working folder and each project for untrusted files, and for mistakes in `skip_rules`."""
    core, auditor = app.core, app.auditor
    loaded, policy_at = core.settings_source.load(), await auditor.policies_now(core.folder)
    projects = auditor.policies.projects(loaded)
    folders = [core.folder, *filter(None, (projects.named(name).folder for name in loaded.settings.projects))]
    policies = {policy_at(folder): folder for folder in folders}
    problems = dict.fromkeys(problem for policy in policies for problem in policy.repository_problems)
    lessons = (await auditor.listing()).all()
    skipped = {name: table.skip_rules for name, table in loaded.settings.projects.items()}
    skipped |= {policy.project.name: tuple(policy.here.skip_rules) for policy in policies}
    return [Diagnosis("repository", False, problem) for problem in problems] + [
        Diagnosis(f"projects.{name}.skip_rules", False, *problem)
        for name, ids in skipped.items()
        for problem in skip_problems(ids, lessons)
    ]


async def check_semantic_model(app: App) -> list[Diagnosis]:
    """Loads the embedding model as a server would, which downloads it the first time."""
    core = app.core
    if not (model := chosen_model(core.settings.lessons.embedding_model)):
        return []
    with closing(Embeddings(model, core.places.cache, core.vault_folder)) as embeddings:
        embeddings.follow({})
        with anyio.move_on_after(_MODEL_SECONDS):
            while embeddings.state in ("loading", "indexing"):
                await anyio.sleep(0.05)
    if embeddings.state == "ready":
        return [Diagnosis("semantic recall", True, model)]
    _, has_failed, cause = embeddings.state.partition("failed: ")
    why = cause if has_failed else f"its download or start took over {_MODEL_SECONDS} s. Try again."
    remedy = (
        'Until it loads, recall goes by words alone. `embedding_model = ""` under [lessons] turns it off.'
    )
    return [Diagnosis("semantic recall", False, f"{model} cannot be loaded: {why}", remedy)]


async def check_judge(app: App) -> list[Diagnosis]:
    return [await app.auditor.test_judge()] if app.core.settings.audit.judge else []
