"""Real git repositories under a user's home, and the project that Timonel takes each for."""

from tests.support.audits import commit_all, git
from tests.support.homes import write
from timonel.settings.projects import Projects

NORTH, SOUTH = "git@example.org:north/api.git", "https://example.org/south/api"


def make(home, place, origin=None):
    """Two commits, of a history that no other has."""
    folder = home.user_home / place
    for name in ("README", "NOTES"):
        write(folder / name, str(folder))
        commit_all(home, folder)
    if origin:
        git(home, "remote", "add", "origin", origin, folder=folder)
    return folder


def clone(home, source, place, origin=None, *options):
    """`origin` is the address that it would have been cloned from."""
    folder = home.user_home / place
    git(home, "clone", "-q", *options, source.as_uri(), str(folder), folder=home.user_home)
    if origin:
        set_origin(home, folder, origin)
    return folder


def set_origin(home, folder, url):
    git(home, "remote", "set-url", "origin", url, folder=folder)


def projects_of(app):
    return Projects(app.core.settings, app.core.places)


def names(app, *folders):
    return [projects_of(app).holding(folder).name for folder in folders]
