"""Nextcloud Deck's REST API on loopback, with the quirks of the real one."""

import re
from itertools import count

from testkit.loopback import LOGIN, PASSWORD, USER, Loopback

API = "/index.php/apps/deck/api/v1.0"
_OWNER = {"primaryKey": USER, "uid": USER, "displayname": "Ana"}
_RIGHTS = {f"PERMISSION_{right}": True for right in ("READ", "EDIT", "MANAGE", "SHARE")}


class DeckServer(Loopback):
    def __init__(self):
        super().__init__()
        self.boards, self.stacks = [], {}
        self._ids = count(1)

    @property
    def settings(self):
        """For `[gates.1e]`, with the password in DECK_PASSWORD."""
        return {"backend": "nextcloud", "url": self.url, "user": USER, "password_env": "DECK_PASSWORD"}

    @property
    def mcp_env(self):
        """For nextcloud-mcp-server."""
        login = {"NEXTCLOUD_HOST": self.url, "NEXTCLOUD_USERNAME": USER, "NEXTCLOUD_PASSWORD": PASSWORD}
        return login | {"METRICS_ENABLED": "false"}

    def board(self, title, **fields):
        board = {"id": next(self._ids), "title": title, "owner": _OWNER, "color": "00aa55", "archived": False}
        board |= {"labels": [], "acl": [], "permissions": _RIGHTS, "users": [], "deletedAt": 0} | fields
        self.boards.append(board)
        self.stacks[board["id"]] = []
        self.stack(board, "Empty")
        return board

    def stack(self, board, title, **fields):
        stack = {"id": next(self._ids), "title": title, "boardId": board["id"], "order": 0, "deletedAt": 0}
        self.stacks[board["id"]].append(stack := stack | fields)
        return stack

    def card(self, stack, title, **fields):
        card = {"id": next(self._ids), "title": title, "stackId": stack["id"], "type": "plain", "order": 0}
        card |= {
            "archived": False,
            "owner": USER,
            "duedate": None,
            "done": None,
            "labels": None,
            "deletedAt": 0,
        }
        card |= {"overdue": 3 if fields.get("duedate") else 0} | fields
        stack.setdefault("cards", []).append(card)  # an empty stack has no such key
        return card

    def answer(self, method, path, headers, body):
        if headers["Authorization"] != f"Basic {LOGIN}":
            return 401, {"message": "Not logged in"}, {}
        if method != "GET" or headers["OCS-APIRequest"] != "true" or "html" in (headers["Accept"] or ""):
            return 412, {}, {}
        path = path.partition("?")[0].removeprefix("/index.php")
        if path == "/apps/deck/api/v1.0/boards":
            return 200, self.boards, {}
        if not (asked := re.fullmatch(r"/apps/deck/api/v1\.0/boards/(\d+)(/stacks)?", path)):
            return 404, {}, {}
        board = next((it for it in self.boards if it["id"] == int(asked[1]) and not it["deletedAt"]), None)
        if not board:
            return 403, {"message": "Permission denied"}, {}
        if asked[2] and headers["If-Modified-Since"]:
            return 200, [], {}
        return 200, self.stacks[board["id"]] if asked[2] else board, {}
