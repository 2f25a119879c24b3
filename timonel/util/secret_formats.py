"""Secrets that show what they are by their own form, or by the command or address around them.

The providers' prefixes and lengths are facts from the default rules of gitleaks (MIT licence,
https://github.com/gitleaks/gitleaks) and from the providers' own pages. Each pattern runs in linear time.
"""

from collections.abc import Callable
from typing import NamedTuple

from timonel.util.secret_values import is_common_word, is_description, is_reference

# A length is a lower bound, so that a provider's longer tokens are still known.
_PREFIXES = {
    r"[A-Z0-9]{16}(?![a-z])": "AKIA ASIA ABIA ACCA",
    r"[A-Za-z0-9]{16,}": "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ LTAI",
    r"[A-Za-z0-9]{30,}": (
        "ghp_ gho_ ghu_ ghs_ ghr_ hf_ api_org_ npm_ gsk_ r8_ pplx- whsec_ shpat_ shpca_ shppa_ shpss_ "
        "dop_v1_ doo_v1_ dor_v1_ dp.pt. lin_api_ ntn_ pul- rubygems_ CLOJARS_ sgp_ sntryu_ sbp_ rdme_ pnu_ "
        "shippo_live_ shippo_test_ EZAK EZTK AKCp cmVmd p8e- tfp_ NRAK- NRII-"
    ),
    r"[a-f0-9]{32,}": "dapi SK key- pubkey-",
    r"(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}": (
        "sk- xai- glpat- glptt- glrt- gldt- glft- glimt- gloas- glcbt- glsoat- glffct- glagent- GR1348941 "
        "github_pat_ GOCSPX- sq0atp- sq0csp- dckr_pat_ tskey- sb_secret_ lsv2_ nvapi- tvly- figd_ HRKU-"
    ),
    r"(?=[\w.=+/-]{0,60}\d)[\w.=+/-]{30,}": (
        "hvs. hvb. ya29. ops_eyJ sntrys_eyJ glc_ glsa_ eyJrIjoi fo1_ fm1a_ fm1r_ fm2_ ATATT3 PMAK- dt0c01. "
        "pscale_tkn_ pscale_pw_ pscale_oauth_ xkeysib- duffel_live_ duffel_test_ sha256~ ABSK"
    ),
    r"[\w-]{10,}": "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-1-",
    r"[\w-]{35}": "AIza",
    r"[\w-]{50,}": "pypi-",
    r"[\w-]{22}\.[\w-]{43}": "SG.",
    r"[A-Z0-9]{58}": "AGE-SECRET-KEY-1",
    r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}": "eyJ",
}
_OTHER_TOKENS = (
    r"\d{8,10}:AA[\w-]{33}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}",  # Discord
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",  # Terraform
    r"[a-f0-9]{32}-us\d{1,2}",  # Mailchimp
)
_ANY_TOKEN = "|".join(
    [f"(?:{'|'.join(starts.replace('.', '[.]').split())}){rest}" for rest, starts in _PREFIXES.items()]
    + list(_OTHER_TOKENS)
)
TOKEN = rf"(?a)(?<![\w-])(?=[\w.:~+/=-]{{15}})(?P<secret>{_ANY_TOKEN})"
TOKEN_CUE = r"(?a)[\w-]{15}"

_BLANKS = r"[ \t\r]*+"  # what may trail a line
# Between a key's lines: white space, an escaped line break, or what joins strings or starts a comment.
_GAP = r"(?:\\{1,4}[rn]|[\s\"'`,>#*\\]|\+\s){0,80}+"
_KEY_LINE = (
    r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}+|[A-Za-z0-9+/=]{20,}+"
    rf"|(?<=\n)[A-Za-z0-9+/=]++(?={_BLANKS}(?:\n|\Z))"
)
# A header with no body is only a mention.
PRIVATE_KEY = (
    rf"(?P<secret>-----BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP}(?:{_KEY_LINE}))++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,19}}+){{0,2}}{_GAP}-----END [A-Z0-9 ]{{0,40}}-----)?)"
)


class Form(NamedTuple):
    cues: tuple[str, ...]  # in lower case; the pattern is tried only on a text that holds one
    pattern: str
    is_harmless: Callable[[str], bool] = is_reference  # asked of what the group `secret` has matched


_WORD = r"[\"']?(?P<secret>(?<=\")[^\"\r\n]{1,200}+|(?<=')[^'\r\n]{1,200}+|[^\s\"'`;|&-][^\s\"'`;|&]{2,200}+)"
_ARGUMENTS = r"(?: (?:[^\n;|&]|(?<=\\)\n|\\[ \t\r]{1,40}+\n){0,200}?)?? "


def _option(programs: str, option: str) -> Form:
    """The word after an option of some programs. A name that ends in a space takes no suffix."""
    names = tuple(programs.split("|"))
    starts = "|".join(
        rf"{name.strip()}\b" if name.endswith(" ") else rf"{name}[\w-]{{0,12}}" for name in names
    )
    return Form(names, rf"\b(?:{starts}){_ARGUMENTS}{option}{_WORD}", _is_no_argument)


def _is_no_argument(word: str) -> bool:
    return is_reference(word) or is_common_word(word)


def _is_no_password(word: str) -> bool:
    return is_reference(word) or is_description(word)


# Any program's option that is named for a secret, unless it is a switch or a sentence is about it.
_NAMED_OPTION = (
    r"(?<![\w-])(?<!\b[Tt]he )--?(?!(?:no|ask|with|without|skip|show|print|use|prompt|generate|reset|by)-)"
    r"(?:(?:[a-z]{1,20}+[-_.]){0,3}(?:db|auth)?(?:pass(?:word|wd|phrase)|token)"
    r"|(?:store|key|require|db-?)?pass|pwd?|oauth2-bearer"
    r"|(?:client|api|app|shared|jwt|webhook)[-_]secret|(?:api|secret|access|secret-access)[-_]?key)"
    rf"(?:=|[ \t]{{1,8}}(?:\\{_BLANKS}\n\s{{0,40}})?|[\"'], ?(?=[\"'][^-]))"
    r"(?![\"']?(?:pass|env|file|fd):|[A-Z_]{3,30}\b|\d{1,3}\b)"
)
_PASSWORD_VARIABLE = (
    r"\b(?:[A-Z\d_]{0,40}(?:PASSWORD|PASSWD|PASSPHRASE|_PWD|_TOKEN)"
    r"|(?:SSH|PG|DB_?|SMTP_|ADMIN_)PASS|REDISCLI_AUTH)"
    r"=(?![=>]|\d{1,3}\b|[\w.]{1,200}+[(\[,)])"
)
# A plain word counts only where it ends its clause, and no condition opens the sentence.
_STATEMENT = (
    r"(?i)(?<!\bif )(?<!\bwhen )\b(?:(?:the|my|our|your|its|la|mi|a|minha) (?:[\w'-]{1,20} ){0,2}?"
    r"(?:pass(?:word|phrase)|contrase[ñn]a|senha)(?: (?:for|of|on|de|del|do|da|para)(?: \S{1,40}){1,3}?)?"
    r" (?:is|es|é)(?: now)?:?|(?:set|changed?|reset) (?:[\w'-]{1,20} ){1,3}?password to"
    r"|(?:user(?:name)?|usu[aá]rio):? [\w@.-]{1,60}(?:,| /| and| with| y| e)?"
    r" (?:password|contrase[ñn]a|senha):?)"
    rf" (?P<secret>[^\W_]{{4,60}}+)(?=[.,;!)]?[\"']?{_BLANKS}(?:$|\n)|[.,;!] | (?:and|y|e) )"
)


FORMS = (
    Form(("private key",), PRIVATE_KEY),
    Form(("://",), r"://[^\s:/@]{0,100}:(?P<secret>[^\s/@][^\s/]{0,200})@"),
    Form(("://",), r"://(?P<secret>[a-f0-9]{32,64})@"),
    Form(("@tcp(",), r":(?P<secret>[^\s:@\"']{1,100})@tcp\("),
    Form(
        ("hook",),
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/(?:v\d+/)?webhooks"
        r"|\.office\.com/webhook\w{0,3}|hooks\.zapier\.com/hooks/catch)/(?P<secret>[\w@/-]{12,})",
    ),
    Form(("/bot",), r"/bot(?P<secret>\d{8,10}:[\w-]{30,})"),
    Form(("sig",), r"(?i)[?&](?:x-amz-|x-goog-)?sig(?:nature)?=(?P<secret>[\w%+/=-]{16,})"),
    Form(
        ("authorization",),
        r"(?i)authorization[\"']?\]? ?[:=,] ?[\"'`]?(?:bearer|basic|token|bot|apikey) "
        r"(?!(?:token|auth|header|scheme|credential)[a-z]{0,10}\b)(?P<secret>[\w.~+/=-]{8,})",
    ),
    Form(("bearer ",), r"\bBearer (?=[\w.~+/=-]{0,80}\d)(?P<secret>[\w.~+/=-]{16,})"),
    Form(("cookie:",), r"(?i)cookie: ?(?P<secret>[\w.-]{1,60}=[^\s\"'$<{]{6}[^\r\n\"']{0,2000})"),
    Form(
        ("identified ",), r"(?:IDENTIFIED (?:WITH \w{1,40} )?BY|(?<=[\"'] )identified by) (?=[\"'])" + _WORD
    ),
    Form(("pass:",), r"-(?:pass(?:in|out|word)?) [\"']?pass:(?P<secret>[^\s\"']{1,200})"),
    Form(
        ("auth", "login(", "credential("),
        r"(?i)(?:auth ?= ?|auth|login|credential)\([\"'][^\"'\n]{1,100}[\"'], ?(?=[\"'])" + _WORD,
    ),
    Form(
        ("--password-stdin", "sudo -s", "--with-token"),
        r"\b(?:echo|printf) (?:-n )?" + _WORD + r"[\"']? ?\| ?"
        r"(?:sudo -S|[^\n|]{0,200}?--(?:password-stdin|with-token))",
    ),
    Form(
        ("chpasswd",), r"\becho [\"']?[\w.-]{1,40}:(?P<secret>[^\s\"']{1,200})[\"']? ?\| ?(?:sudo )?chpasswd"
    ),
    Form(("pass", "-pw", "token", "secret", "key", "bearer"), _NAMED_OPTION + _WORD, _is_no_argument),
    Form(("pass", "_pwd=", "_token=", "_auth="), _PASSWORD_VARIABLE + _WORD, _is_no_argument),
    Form(("password", "passphrase", "contrase", "senha"), _STATEMENT, _is_no_password),
    Form(("sshpass",), r"\bsshpass(?: -v| -P \S{1,40}){0,3} -p ?" + _WORD),
    Form(("--auth", "creds"), r"--(?:auth|(?:src-|dest-)?creds)[ =][\"']?[\w@.-]{1,100}:" + _WORD),
    _option("curl", r"(?:-[a-zA-Z]{0,5}[uU] ?|--(?:proxy-)?user[ =])[\"']?[^\s:]{0,100}:"),
    _option("http |https |xh ", r"-a [\"']?[^\s:]{1,100}:"),
    _option("smbclient|rpcclient", r"(?:-U ?|--user[ =])[\"']?[^\s%]{1,100}%"),
    _option("lftp", r"-u [\"']?[^\s,]{1,100},"),
    Form(
        ("sqlplus", "expdp", "impdp"),
        r"\b(?:sqlplus|expdp|impdp)(?: -\w{1,10}){0,3} \w{1,40}/(?P<secret>[^\s@]{3,100})",
    ),
    _option("mysql|mariadb|7z|rar |unrar ", "-p"),
    _option("mysqladmin|mariadb-admin|nmcli", "password "),
    _option("mongo|cqlsh|cypher-shell|twine ", "-p "),
    Form(
        (" login ",),
        r"\b(?:docker|podman|nerdctl|buildah|skopeo|oras|az|oc|cf|registry) login"
        rf"{_ARGUMENTS}-p[ =]?{_WORD}",
    ),
    _option("redis-cli|valkey-cli", "(?:-a|AUTH|auth) (?:default )?"),
    _option("sqlcmd|bcp |mosquitto_|ipmitool|zip |unzip ", "-P ?"),
    _option("ldap", "-w "),
    _option("ssh-keygen", "-N "),
    _option("ssh-keygen", "-P "),
    _option("openssl ", "-k "),
    _option("freerdp|xfreerdp", "/p:"),
    _option("rabbitmqctl", r"(?:add_user|change_password) \S{1,100} "),
    _option("gh secret set", "(?:-b|--body)[ =]"),
    _option("htpasswd", r"-\w{0,4}b\w{0,4} \S{1,200} \S{1,100} "),
)
