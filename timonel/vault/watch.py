"""Tells, at almost no cost, that nothing in the vault has changed.

Linux queues an inotify event before the call that caused it returns, so an empty queue proves as much as a
scan. In every other case (another system, a network file system, no watches left, any event at all) the
answer is "perhaps", and the caller scans.
"""

import os
import re
import select
import sys
from pathlib import Path
from typing import Any

from timonel.util.files import Signature, signature

# File systems that only this kernel writes to.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}
_SHARE_OF_USERS_WATCHES = 4  # editors need theirs


class Watcher:
    """Does nothing until it is started."""

    def __init__(self) -> None:
        self._inotify: Any = None
        self._may_start = sys.platform == "linux"
        self._complete = self._doubted = False
        self._links: dict[str, Signature | None] = {}
        self._mounts: dict[str, str] = {}
        self._watches = 0

    def start(self) -> None:
        if not self._may_start:
            return
        self._may_start = False
        from inotify_simple import INotify, flags

        either = flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF
        self._folder_events = either | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._file_events = either | flags.MODIFY | flags.CLOSE_WRITE
        try:
            self._budget = int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes())
            self._inotify = INotify()
        except OSError:
            return
        self._budget //= _SHARE_OF_USERS_WATCHES
        self._queue = select.poll()
        self._queue.register(self._inotify)

    def is_quiet(self) -> bool:
        """True only if nothing has changed since the last whole scan began."""
        try:
            return (
                self._complete
                and not self._queue.poll(0)
                and all(signature(Path(link)) == seen for link, seen in self._links.items())
            )
        except OSError:
            return False

    def begin_scan(self) -> None:
        self._complete, self._doubted, self._links, self._watches = False, False, {}, 0
        if self._inotify:
            self._inotify.read(timeout=0)
            self._mounts = _mounts()

    def end_scan(self) -> None:
        self._complete = bool(self._inotify) and not self._doubted

    def doubt(self) -> None:
        self._doubted = True

    def follow_link(self, path: str) -> None:
        """A path can come to lead elsewhere with no event, so it is looked at on every call."""
        if self._inotify:
            try:
                self._links[path] = signature(Path(path))
            except OSError:
                self.doubt()
            self._require_local(os.path.realpath(path))

    def watch_folder(self, real_path: str) -> None:
        if self._inotify:
            self._watch(real_path, self._folder_events)
            self._require_local(real_path)

    def watch_file(self, path: str) -> None:
        """Its folder's watch would miss a write through a hard link, or to a symlink's target."""
        if self._inotify:
            self._watch(path, self._file_events)

    def close(self) -> None:
        inotify, self._inotify, self._complete, self._may_start = self._inotify, None, False, False
        if inotify:
            inotify.close()

    def _watch(self, path: str, events: int) -> None:
        self._watches += 1
        try:
            self._inotify.add_watch(path, events)
        except FileNotFoundError:
            pass  # its folder's watch, or its link, will tell when it is there
        except (PermissionError, NotADirectoryError):
            self.doubt()
        except OSError:
            self.close()
        if self._watches > self._budget:
            self.close()

    def _require_local(self, real_path: str) -> None:
        above = [point for point in self._mounts if f"{real_path}/".startswith(point)]
        if not above or self._mounts[max(above, key=len)] not in _LOCAL:
            self.close()


def _mounts() -> dict[str, str]:
    """The kind of file system at each mount point."""
    try:
        lines = Path("/proc/self/mounts").read_bytes().splitlines()
    except OSError:
        return {}
    return {_mount_point(point): os.fsdecode(kind) for _, point, kind, *_ in (x.split(b" ") for x in lines)}


def _mount_point(escaped: bytes) -> str:
    name = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), escaped)
    return os.fsdecode(name).rstrip("/") + "/"
