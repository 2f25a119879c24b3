"""Homes that share a bare repository, and plain git to look at it and to meddle."""

import re
import subprocess

from tests.support.homes import Home, write
from tests.support.tools import bare_env
from timonel.store import notices


class Remote:
    def __init__(self, folder, *options):
        self.path = folder / "remote.git"
        self.url = str(self.path)
        self.env = bare_env(folder / "git-user")
        write(folder / "git-user" / ".gitconfig", "[user]\nname = By Hand\nemail = hand@example.org\n")
        self.git("init", "--bare", *(options or ["--initial-branch=main"]), self.url, cwd=folder)

    def git(self, *arguments, cwd=None, input=None):
        done = subprocess.run(
            ["git", *arguments], cwd=cwd or self.path, env=self.env, input=input, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    def files(self, branch="main"):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", branch).split("\0")[:-1])

    def notes(self):
        return {path for path in self.files() if not path.startswith(".team/")}

    def text(self, path, branch="main"):
        return self.git("show", f"{branch}:{path}")

    def everything(self):
        """Every object that was ever pushed, reachable or not."""
        return self.git("cat-file", "--batch-all-objects", "--batch")

    def tips(self):
        return self.git("for-each-ref")

    def put(self, files, mode="100644", branch="main"):
        """A commit that no Timonel made, with paths that git's own commands might refuse. None deletes."""
        script = b"commit refs/heads/%s\ncommitter By Hand <> 1 +0000\ndata 0\n" % branch.encode()
        if f"refs/heads/{branch}\n" in self.tips():
            script += b"from refs/heads/%s^0\n" % branch.encode()
        for path, content in files.items():
            if content is None:
                script += b"D %s\n" % path.encode()
                continue
            name, data = (x if isinstance(x, bytes) else x.encode() for x in (path, content))
            quoted = b"".join(b"\\%03o" % byte for byte in name)
            script += b'M %s inline "%s"\ndata %d\n%s\n' % (mode.encode(), quoted, len(data), data)
        self.git("fast-import", "--quiet", input=script)


class Mate(Home):
    """A home with its app open."""

    def __init__(self, folder, name):
        (folder / name).mkdir(exist_ok=True)
        super().__init__(folder / name)
        write(self.user_home / ".gitconfig", f"[user]\nname = {name}\nemail = {name}@example.org\n")

    async def sync(self):
        return await self.app.team.sync()

    async def status(self):
        return await self.app.team.status()

    async def snapshot(self):
        return await self.app.vault().refresh()

    async def bodies(self, status="active"):
        return {
            note.id: note.body for note in (await self.snapshot()).notes.values() if note.status == status
        }

    async def told(self):
        return " ".join(await self.app.core.store.write(lambda tx: notices.take(tx, "any", "")))


def note(body, **meta):
    return "---\ntype: lesson-error\n" + "".join(f"{k}: {v}\n" for k, v in meta.items()) + f"---\n{body}\n"


def command_in(message, verb):
    """The arguments of the first `timonel team VERB …` that a message offers."""
    return re.search(rf"`timonel (team {verb} [^`]+)`", message)[1].split()


async def sync(*mates):
    for mate in mates:
        await mate.sync()
