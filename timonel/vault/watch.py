"""Tells, at almost no cost, which files of the vault have changed.

Linux queues an inotify event before the call that caused it returns, so the queue proves as much as a scan.
In every other case (another system, a network file system, no watches left, a change to a folder or a link)
the answer is "any of them", and the caller scans.
"""

import os
import re
import select
import sys
from pathlib import Path
from typing import Any, NamedTuple

# File systems that only this kernel writes to.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}
_SHARE_OF_USERS_WATCHES = 4  # editors need theirs


class Watched(NamedTuple):
    root: Path  # the folder whose scan met it
    path: str  # as that scan spelt it


class Watcher:
    """Does nothing until it is started."""

    def __init__(self) -> None:
        self._inotify: Any = None
        self._was_started = False
        self._complete = self._doubted = False
        self._links: dict[str, tuple[int, int] | None] = {}
        self._mounts: dict[str, str] = {}
        self._folders: dict[int, set[Watched]] = {}  # by watch; two paths can lead to one thing
        self._files: dict[int, set[Watched]] = {}

    def start(self) -> None:
        was_started, self._was_started = self._was_started, True
        if was_started or sys.platform != "linux":
            return
        from inotify_simple import INotify, flags

        self._about_folder, self._watch_ended = flags.ISDIR, flags.IGNORED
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

    @property
    def has_given_up(self) -> bool:
        return self._was_started and not self._inotify

    def is_quiet(self) -> bool:
        """True only if nothing has changed since the last scan began."""
        return self._complete and not self._queue.poll(0) and self._links_are_as_seen()

    def take_changes(self) -> set[Watched] | None:
        """The files to look at again, before `end_scan`. None when only a whole scan can tell."""
        complete, self._complete = self._complete, False
        if not complete or not self._links_are_as_seen():
            return None
        changed: set[Watched] = set()
        for watch, mask, _, name in self._inotify.read(timeout=0):
            if watch < 0:  # the queue overflowed
                return None
            if watch in self._folders and not name.startswith("."):
                if not name or mask & self._about_folder:
                    return None
                changed |= {Watched(root, os.path.join(path, name)) for root, path in self._folders[watch]}
            changed |= (
                self._files.pop(watch, set()) if mask & self._watch_ended else self._files.get(watch, set())
            )
        return None if any(path in self._links or os.path.islink(path) for _, path in changed) else changed

    def begin_scan(self) -> None:
        self._complete, self._doubted, self._links, self._folders, self._files = False, False, {}, {}, {}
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
                self._links[path] = _target(path)
            except OSError:
                self.doubt()
            self._require_local(os.path.realpath(path))

    def watch_folder(self, folder: Watched, real_path: str) -> None:
        if self._inotify:
            self._watch(self._folders, folder, real_path, self._folder_events)
            self._require_local(real_path)

    def watch_file(self, file: Watched) -> None:
        """Its folder's watch would miss a write through a hard link, or to a symlink's target."""
        if self._inotify:
            self._watch(self._files, file, file.path, self._file_events)

    def close(self) -> None:
        inotify, self._inotify, self._complete, self._was_started = self._inotify, None, False, True
        if inotify:
            inotify.close()

    def _links_are_as_seen(self) -> bool:
        try:
            return all(_target(link) == seen for link, seen in self._links.items())
        except OSError:
            return False

    def _watch(self, known: dict[int, set[Watched]], watched: Watched, path: str, events: int) -> None:
        try:
            known.setdefault(self._inotify.add_watch(path, events), set()).add(watched)
        except FileNotFoundError:
            pass  # its folder's watch, or its link, will tell when it is there
        except (PermissionError, NotADirectoryError):
            self.doubt()
        except OSError:
            self.close()
        if len(self._folders) + len(self._files) > self._budget:
            self.close()

    def _require_local(self, real_path: str) -> None:
        above = [point for point in self._mounts if f"{real_path}/".startswith(point)]
        if not above or self._mounts[max(above, key=len)] not in _LOCAL:
            self.close()


def _target(path: str) -> tuple[int, int] | None:
    """Which file or folder the path leads to. A change to that one itself has an event."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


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
