"""Who is in the team: one file each, in `.team/members/`."""

import re
from collections.abc import Mapping

from pydantic import ValidationError
from pyrage import RecipientError, x25519

from timonel.team.repository import Repository, Tree
from timonel.team.state import Member, Membership
from timonel.util.errors import TimonelError
from timonel.util.text import fold, one_line

_FILE = re.compile(r"\.team/members/([\w-]{1,100})\.json")
_MAX_BYTES = 2000

Members = Mapping[str, Member]  # by id


def path_of(member_id: str) -> str:
    return f".team/members/{member_id}.json"


def file_of(member: Member) -> bytes:
    return f"{member.model_dump_json(exclude_defaults=True)}\n".encode()


def myself(membership: Membership) -> Member:
    return Member(name=membership.name, key=str(x25519.Identity.from_str(membership.identity).to_public()))


def current(members: Members) -> dict[str, Member]:
    return {member_id: member for member_id, member in members.items() if member.key}


def public_keys(members: Members) -> set[str]:
    return {member.key for member in members.values() if member.key}


async def read_members(repository: Repository, tree: Tree) -> dict[str, Member]:
    """Former members too. A file that is not a member's is passed over."""
    ids = {
        path: found[1] for path in tree if (found := _FILE.fullmatch(path)) and tree[path].fits(_MAX_BYTES)
    }
    parsed = {ids[path]: _parse(content) for path, content in (await repository.read(tree, ids)).items()}
    return {member_id: member for member_id, member in parsed.items() if member}


def find_member(members: Members, typed: str) -> str:
    """By id or by name, in any case."""
    known, wanted = current(members), fold(typed.strip())
    matches = [each for each in known if fold(each) == wanted]
    matches = matches or [each for each, member in known.items() if fold(member.name) == wanted]
    if len(matches) > 1:
        raise TimonelError(f"Which one? {', '.join(matches)}")
    if not matches:
        raise TimonelError(f"There is no member {one_line(typed, 80)!r}. `timonel team members` lists them.")
    return matches[0]


def _parse(content: bytes) -> Member | None:
    try:
        member = Member.model_validate_json(content.decode("utf-8-sig"))
        key = member.key and str(x25519.Recipient.from_str(member.key))
    except (ValidationError, RecipientError, UnicodeDecodeError):
        return None
    return Member(name=one_line(member.name, 100), key=key)
