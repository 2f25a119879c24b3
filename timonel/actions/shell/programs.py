"""The programs whose effects are modelled. Any other is only recorded as a command."""

from collections.abc import Callable

from timonel.actions.shell import fileops, launchers, sed, streams
from timonel.actions.shell.invocation import Invocation
from timonel.actions.shell.state import ShellState

SILENT = (":", "true", "false", "test", "sleep", "exit", "chmod")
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
    **dict.fromkeys(SILENT, streams.silent),
    **dict.fromkeys(("sed", "gsed"), sed.sed),
    "perl": sed.perl,
    **dict.fromkeys(("rm", "rmdir", "unlink", "rimraf"), fileops.remove),
    **dict.fromkeys(("trash", "trash-put"), fileops.trash),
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
    **dict.fromkeys(("apply_patch", "applypatch"), fileops.apply_patch),
    "gh": fileops.gh,
    "git": fileops.git,
}

LAUNCHERS: dict[str, Callable[[ShellState, Invocation], str]] = {
    "cd": launchers.cd,
    "pushd": launchers.pushd,
    "popd": launchers.popd,
    "set": launchers.set_options,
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
