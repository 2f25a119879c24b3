"""Secrets that show what they are by their own form, or by the command or address around them.

The providers' prefixes and lengths are facts from the default rules of gitleaks (MIT licence,
https://github.com/gitleaks/gitleaks) and from the providers' own pages. Each pattern runs in linear time.
"""

from typing import NamedTuple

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

# Between a key's lines: white space, an escaped line break, or what joins strings or starts a comment.
_GAP = r"(?:\\{1,4}[rn]|[\s\"'`,>#*\\]|\+\s){0,80}+"
_KEY_LINE = (
    r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}+|[A-Za-z0-9+/=]{20,}+"
    r"|(?<=\n)[A-Za-z0-9+/=]++(?=\r?\n|\Z)"
)
# A header with no body is only a mention.
PRIVATE_KEY = (
    rf"(?P<secret>-----BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP}(?:{_KEY_LINE}))++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,19}}+){{0,2}}{_GAP}-----END [A-Z0-9 ]{{0,40}}-----)?)"
)


class Form(NamedTuple):
    cues: tuple[str, ...]  # in lower case; the pattern is tried only on a text that holds one
    pattern: str


_WORD = r"[\"']?(?P<secret>(?<=\")[^\"\n]{1,200}+|(?<=')[^'\n]{1,200}+|[^\s\"'`;|&-][^\s\"'`;|&]{2,200}+)"
_ARGUMENTS = r"(?: (?:[^\n;|&]|(?<=\\)\n){0,200}?)?? "


def _option(programs: str, option: str) -> Form:
    names = tuple(programs.split("|"))
    return Form(names, rf"\b(?:{programs})\w{{0,8}}{_ARGUMENTS}{option}{_WORD}")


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
    Form(("cookie:",), r"(?i)cookie: ?(?P<secret>[\w.-]{1,60}=[^\s\"'$<{]{6}[^\n\"']{0,2000})"),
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
    _option("curl", r"(?:-u ?|--user[ =])[\"']?[^\s:]{0,100}:"),
    _option("mysql|mariadb", "-p"),
    _option("sshpass", "-p ?"),
    _option("mongo|docker login|podman login|az login|oc login|registry login", "-p "),
    _option("redis-cli|valkey-cli", "-a "),
    _option("sqlcmd|mosquitto_", "-P "),
    _option("ldapsearch|ldapadd|ldapmodify", "-w "),
    _option("htpasswd", r"-\w{0,4}b\w{0,4} \S{1,200} \S{1,100} "),
)
