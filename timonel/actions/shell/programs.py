"""The programs whose effects are modelled. Any other is only recorded as a command."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from timonel.actions.shell import fileops, launchers, sed, streams
from timonel.actions.shell.invocation import Invocation

if TYPE_CHECKING:
    from timonel.actions.shell.interpreter import Shell

PROGRAMS: dict[str, Callable[[Invocation], str]] = {
    "echo": streams.echo,
    "printf": streams.printf,
    "cat": streams.cat,
    "sort": streams.sort,
    "pwd": streams.pwd,
    "dirname": streams.dirname,
    **dict.fromkeys(("which", "command"), streams.which),
    **dict.fromkeys(("tee", "sponge"), streams.tee),
    **dict.fromkeys(("envsubst", "uniq"), streams.pass_through),
    **dict.fromkeys((":", "true", "false", "set", "test", "sleep", "exit", "chmod"), streams.silent),
    **dict.fromkeys(("sed", "gsed"), sed.sed),
    "perl": sed.perl,
    **dict.fromkeys(("rm", "rmdir", "unlink", "trash", "trash-put", "rimraf"), fileops.remove),
    "shred": fileops.truncate,
    "cp": fileops.copy,
    "install": fileops.install,
    "rsync": fileops.rsync,
    "mv": fileops.move,
    "ln": fileops.link,
    "mkdir": fileops.make_folder,
    "touch": fileops.touch,
    "truncate": fileops.truncate,
    "dd": fileops.dd,
    "curl": fileops.curl,
    "wget": fileops.wget,
    **dict.fromkeys(("awk", "gawk"), fileops.awk),
    "yq": fileops.yq,
    **dict.fromkeys(("ed", "ex", "vi", "vim", "nvim", "nano"), fileops.editor),
    "sqlite3": fileops.sqlite,
    "patch": fileops.patch,
    "apply_patch": fileops.apply_patch,
    "git": fileops.git,
}

LAUNCHERS: dict[str, Callable[["Shell", Invocation], str]] = {
    "cd": launchers.cd,
    "pushd": launchers.pushd,
    "popd": launchers.popd,
    "read": launchers.read,
    "eval": launchers.evaluate,
    **dict.fromkeys(("source", "."), launchers.source),
    "trap": launchers.trap,
    "watch": launchers.watch,
    "su": launchers.su,
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "ksh", "ash"), launchers.sh),
    "python": launchers.python,
    "xargs": launchers.xargs,
    "find": launchers.search,
}
