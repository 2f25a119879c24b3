"""What drafting a rule without a model needs to know of programs, and of people's words for them."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Programs that do one job, so that to choose one is to rule out the others.
RIVALS = (
    ("npm", "pnpm", "yarn", "bun"),
    ("npx", "pnpx", "bunx"),
    ("pip", "uv", "poetry", "pipenv", "pdm", "conda"),
    ("docker", "podman"),
    ("terraform", "tofu"),
    ("mvn", "gradle"),
    ("jest", "vitest", "mocha"),
)
WITH_TWO_SUBCOMMANDS = _set("gh glab aws gcloud az")
WITH_SUBCOMMANDS = WITH_TWO_SUBCOMMANDS | _set(
    """git npm pnpm yarn bun deno npx pnpx bunx pip pip3 uv uvx poetry pipenv pdm conda cargo go dotnet mvn
    gradle make just mise docker podman kubectl helm terraform tofu brew apt apt-get dnf systemctl composer
    gem bundle rails rake prisma supabase vercel fly heroku firebase wrangler alembic"""
)
SUBCOMMANDS_THAT_GO_ON = _set("run exec compose pip db migrate system volume")
SAME_WHATEVER_FOLLOWS = _set("ssh scp sudo pkill killall reboot shutdown crontab sendmail mail")
# Beside the point of a line, as in `cd app && npm install | tail`.
INCIDENTAL = _set(
    """cd pushd popd echo printf true sleep export set source . ls pwd cat head tail grep wc sort tee jq awk
    cut tr uniq"""
)
RISKY_FLAGS = _set(
    """--force -f --force-with-lease --hard --no-verify --amend -rf -fr -D -A --all -g --global --prod
    --production --admin --delete --break-system-packages --legacy-peer-deps --auto-approve -auto-approve"""
)
FLAG_NAMES = {"-f": "--force", "-g": "--global", "-A": "--all", "-fr": "-rf"}
WITH_THOSE_SHORT_FLAGS = _set("git rm npm pnpm yarn bun")  # to most others, `-f` names a file or a field
# A correction may name one of these before the agent has run it.
WELL_KNOWN_COMMANDS = tuple(
    tuple(line.split())
    for line in (
        "git push --force",
        "git commit --amend",
        "git commit --no-verify",
        "git reset --hard",
        "git stash",
        "git rebase",
        "git merge",
        *(f"{name} install" for name in ("npm", "yarn", "pnpm", "pip")),
    )
)
BRANCHES = ("main", "master", "develop", "trunk")

BRANCH_WORDS = "git branch directly straight rama directamente directo diretamente direto"
FILE_WORDS = "file folder directory hand archivo fichero carpeta mano arquivo pasta"
CHANGING = """touch edit modify change write tocar toques editar modificar modifiques cambiar mexer mexa
alterar mudar"""
READING = "read open look leer leas lee abrir ler leia"
ASKING = """ask check confirm permission approval preguntar consultar avisar confirmar permiso autorizacion
perguntar permissao autorizacao"""
TOOL_WORDS = {
    "send": "send email mail message mandar enviar",
    "email": "email mail correo",
    "mail": "email mail correo",
    "message": "message mensaje mensagem",
    "delete": "delete remove borrar eliminar apagar apague excluir",
    "create": "create crear criar",
    "publish": "publish publicar publiques",
    "post": "post publish publicar publiques",
    "pay": "pay pagar pagues",
}
# "Never do that again."
POINTING = re.compile(
    r"\b(?:do(?:ing)? (?:that|this)|(?:hagas|hacer) (?:eso|esto)|lo hagas|hacerlo"
    r"|fa(?:[cç]a|zer) (?:mais )?is[st]o)\b"
)
