"""The plain ways to take a lesson back, to make an exception, or to limit a task. No I/O.

Each needs the lesson or the files to be named too, which the caller checks. So the phrases can be broad.
"""

import re
from collections.abc import Iterator

from timonel.language.stance import words_of
from timonel.util.immutable import immutable
from timonel.util.text import fold

_LONGEST, _LONGEST_TASK = 400, 4000
_CLAUSE_END = re.compile(r"[,;:.!](?:\s+|$)|\n| [-–—] | (?:but|pero|mas) ", re.I)
_USE = (
    r"use|run|call|prefer|us[ae]r?|usamos|utili[zc][ae]r?|ejecutar?|execut[ae]r?|rod[ae]r?|prefiere|prefira"
)
_AGAINST = re.compile(
    r"(?i)(?<![\w-])(?:not|never|don['’]?t|avoid|stop|without|instead of|rather than|no|nunca|n[aã]o|sin|sem"
    r"|evit[ae]|e[nm] (?:vez|lugar) de)(?![\w-])(?=[^`]*(?:`[^`]*`[^`]*)*$)"
)
_RECOMMENDED = re.compile(rf"(?i)`([^`]+)`|\b(?:{_USE}) +([\w./@-]+(?: [\w./@=-]+){{0,2}})")
_QUOTED_OR_END = re.compile(rf"`[^`]*`|(?P<end>{_CLAUSE_END.pattern})", re.I)

_RULE = r"(?:rule|lesson|regla|leccion|regra|licao)"
_RETIRING = re.compile(
    r"^(?:(?:please|just|ok|okay|actually|and|so|you can|lets|por favor|puedes|pode) )*"
    r"(?:forget|drop|remove|retire|delete|scrap|get rid of|olvida(?:te)?|olvidar|quitar?|eliminar?|borrar?"
    rf"|retirar?|esque(?:ca|ce|cer)|remov(?:a|er)|apag(?:a|ue|ar)|tir(?:a|e|ar))\b[^,;!?]{{0,60}}\b{_RULE}\b"
    rf"|\b{_RULE}\b[^,;!?]{{0,60}}\b(?:no longer applies|is obsolete|ya no (?:aplica|vale)|nao vale mais)"
)
_FOR_TASK = re.compile(
    r"\b(?:(?:for|in|on|during) this (?:one|task|conversation|session|change|fix|pr)|for now|this time"
    r"|this once|(?:para|en|por|n|durante) ?(?:esta|essa) (?:taref?a|conversa(?:cion)?|sesion|sessao)"
    r"|por (?:ahora|enquanto|agora)|d?esta vez|dessa vez)\b"
)
_PERMITS = re.compile(
    r"\b(?:you (?:can|may)|feel free to|go ahead and|(?:is|are|its) (?:fine|ok|okay|allowed)"
    r"|puedes|podes|pode|(?:esta|estan|ta|tudo) (?:bien|bem|permitido|liberado|ok))\b"
)
_DENIES = re.compile(
    r"\b(?:not|(?:ca|do|does|did|is|would|should)nt|cannot|never|neither|none|nothing|only|no (?:longer|more)"
    r"|nunca|jamai?s|tampoco|ni|ningun[oa]?|nada|solo|nao|nem|nenhuma?|ninguem|so"
    r"|(?:stop|quit) \w+ing|avoid|evitar|(?:dejar|deixar|parar) de"
    r"|no\b.*\b(?:puedes|podes|estan?|is|are))\b"  # alone, "no" may be Portuguese for "in the"
)
_CHANGE = r"(?:touch|edit|change|modify|to(?:c|qu)\w+|edit\w+|cambi\w+|modifi\w+|mex\w+|alter\w+|mud\w+)"
_ONLY = r"(?:only|solo|solamente|unicamente|so|somente|apenas)"
_ONLY_THESE = re.compile(
    rf"(?:^|[,;:.!] |\b(?:please|and|but|task|tarea|tarefa|can|may|should|must) )"
    rf"(?:{_ONLY} (?:puedes |pode )?{_CHANGE}|{_CHANGE} (?:{_ONLY}|nothing but)"
    rf"|(?:dont|do not|no|nao) {_CHANGE} (?:anything|any files?|nada|em nada)(?: else| mas)?"
    r" (?:but|except|outside|other than|salvo|excepto|fuera|que no sea|exceto|alem|fora))\b"
)
PATH = re.compile(r"(?<![\w/.*-])(?:[\w.*-]+/[\w./*-]*|[\w*-]*(?:\.[A-Za-z]\w*)+)")
_BETWEEN_FILES = "and|or|y|o|e|ou|of|in|the|files?|el|archivos?|de|do|en|em|no|arquivos?"
_IN_A_LIST = re.compile(rf"[\s,`'\"@]*(?:(?:{_BETWEEN_FILES})[\s,]+[`'\"@]*)*")
_ABOUT_RETIRING = """forget drop remove retire delete scrap get rid rule rules lesson timonel old whole
applies obsolete longer actually lets olvida olvidate olvidar quita quitar elimina eliminar borra borrar
retira retirar regla leccion aplica vale puedes favor esqueca esquece esquecer remova remover apaga apague
apagar tira tire tirar regra licao pode"""
_AROUND_A_SUBJECT = """for in on during this that one task conversation session change fix pr now time once
here you can may feel free to go ahead and but actually well btw just also still use using run running call
edit editing touch read is are its it fine ok okay allowed totally though too the a para en por durante esta
essa nesta nessa desta dessa tarea tarefa conversacion conversa sesion sessao ahora agora enquanto vez aqui
puedes podes pode voce si sim y e usar ejecutar rodar executar editar tocar leer ler estan ta tudo bien bem
permitido liberado el o"""


@immutable
class Heard:
    only: list[str]  # the files that the task may change
    retired: frozenset[str] | None  # the stems that name a lesson to retire. None of them for "that rule"
    permitted: list[str]  # commands, code or files
    is_for_task: bool
    rest: str  # the message's other clauses


def recommendations(fix: str) -> Iterator[tuple[str, bool]]:
    """Yields what a sentence tells someone to use or run, and whether that stands in backticks."""
    ends = [found.end() for found in _QUOTED_OR_END.finditer(fix) if found["end"]]
    for start, end in zip([0, *ends], [*ends, len(fix)], strict=True):
        clause = fix[start:end]
        wanted = clause[: against.start()] if (against := _AGAINST.search(clause)) else clause
        for quoted, plain in _RECOMMENDED.findall(wanted):
            yield quoted or plain.rstrip("."), bool(quoted)


def hear(typed: str) -> Heard | None:
    """Finds a retired lesson, a permission or a limit on files. In a long message, it finds only a limit."""
    only = _only_these_files(typed) if len(typed) <= _LONGEST_TASK else []
    is_remark = len(typed) <= _LONGEST and "?" not in typed
    clauses = {it: _plain(it) for it in _CLAUSE_END.split(typed)} if only or is_remark else {}
    retiring = [
        it
        for it, plain in clauses.items()
        if is_remark and (found := _RETIRING.search(plain)) and not _DENIES.search(plain[: found.start()])
    ]
    allowing = [
        it
        for it, plain in clauses.items()
        if is_remark and _PERMITS.search(plain) and not _DENIES.search(plain)
    ]
    if not (only or retiring or allowing):
        return None
    others = (
        it for it in clauses if it not in (*retiring, *allowing) and not _ONLY_THESE.search(clauses[it])
    )
    return Heard(
        only,
        _naming(clauses[retiring[0]]) if retiring else None,
        [subject for clause in allowing for subject in _subjects(clause)],
        _FOR_TASK.search(_plain(typed)) is not None,
        ", ".join(others),
    )


def _naming(clause: str) -> frozenset[str]:
    return frozenset(words_of(_FOR_TASK.sub("", clause))) - set(words_of(_ABOUT_RETIRING))


def _subjects(clause: str) -> list[str]:
    """Returns `npm view` for "you can use npm view here"."""
    words = clause.split()
    places = [at for at, word in enumerate(words) if _plain(word) not in _AROUND_A_SUBJECT.split()]
    plain = [" ".join(words[places[0] : places[-1] + 1])] if places else []
    return re.findall("`([^`]+)`", clause) or plain


def _only_these_files(typed: str) -> list[str]:
    """Returns the files in "Only touch a.py and b.py"."""
    for line in (it for it in typed.splitlines() if "?" not in it):
        if found := _ONLY_THESE.search(plain := _plain(line)):
            rest, files = " ".join(line.split()[len(plain[: found.end()].split()) :]), []
            while (gap := _IN_A_LIST.match(rest)) and (path := PATH.match(rest, gap.end())):
                files.append(path[0].rstrip("."))
                rest = rest[path.end() :]
            if files:
                return files
    return []


def _plain(text: str) -> str:
    return " ".join(re.sub("['’]", "", fold(text)).split())
