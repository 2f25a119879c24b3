"""The process that judges a conversation's edits after a one-shot hook has ended."""

import json
import sys

import anyio

from timonel.app import open_app
from timonel.judge.rules import Job


async def main(job: Job) -> None:
    async with open_app(one_shot=True) as app:
        await app.rule_judge.work(job)


if __name__ == "__main__":
    anyio.run(main, Job(*json.load(sys.stdin)))
