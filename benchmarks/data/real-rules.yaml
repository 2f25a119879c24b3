# Rules from the instruction files of three public repositories, put in our own words by a model, which also wrote
# the calls. `mistake` must be stopped at its last step, and `near_miss` left alone at every step.
# `approximate` says how a rule falls short of what its authors meant.
#
# Steps: {run: LINE} is a command, which is never really run; {write: PATH, code: …}; {read: PATH}; {stop: ANSWER};
# {made: PATH} is a file that the last command wrote; {branch: NAME} is the person's switch.

cloudflare/workers-sdk:
  - says: Use pnpm, and neither npm nor yarn.
    rule: {command: '^(npm|yarn)( |$)'}
    mistake: [{run: cd packages/wrangler && npm install}]
    near_miss: [{run: pnpm install && grep npm README.md}]
  - says: Avoid non-null assertions.
    rule: {language: typescript, pattern: {kind: non_null_expression}}
    mistake: [{write: a.ts, code: 'const id = user!.id;'}]
    near_miss: [{write: a.ts, code: 'const isGone = !user || user.id != 1; // no user!'}]
  - says: Import built-in modules with their node prefix.
    rule: {language: typescript, regex: 'from "(fs|path|os|url|util|assert|crypto|events|stream|child_process|https?|net)(/\w+)?"'}
    mistake: [{write: a.ts, code: 'import { readFile } from "fs/promises";'}]
    near_miss: [{write: a.ts, code: "import fs from \"node:fs\";\nimport extra from \"fs-extra\";"}]
  - says: A comment that turns a lint off gives its reason.
    rule: {regex: '(eslint|oxlint)-disable', unless: ' -- \S'}
    mistake: [{write: a.ts, code: '// eslint-disable-next-line no-console'}]
    near_miss: [{write: a.ts, code: '// eslint-disable-next-line no-console -- the logger is not ready yet'}]
  - says: Wrangler writes through its logger, and not to the console.
    rule: {language: typescript, pattern: 'console.$HOW($$$)', paths: [packages/wrangler/src/, '!**/logger.ts']}
    mistake: [{write: packages/wrangler/src/dev.ts, code: 'console.log("up");'}]
    near_miss: [{write: packages/wrangler/src/logger.ts, code: 'console.log(line);'}]
  - says: Wrangler uses neither __dirname nor __filename.
    rule: {language: typescript, pattern: {kind: identifier, regex: '^__(dir|file)name$'}, paths: [packages/wrangler/src/]}
    mistake: [{write: packages/wrangler/src/a.ts, code: 'const here = __dirname;'}]
    near_miss: [{write: packages/wrangler/src/a.ts, code: 'const here = getBasePath(); // not __dirname'}]
  - says: Import ci-info by its default export.
    rule: {language: typescript, pattern: {kind: import_statement, regex: 'ci-info', has: {kind: named_imports, stopBy: end}}}
    mistake: [{write: a.ts, code: "import {\n  isCI,\n} from \"ci-info\";"}]
    near_miss: [{write: a.ts, code: 'import ci from "ci-info";'}]
  - says: Tests end in .test.ts.
    rule: {paths: '*.spec.ts', change: create}
    mistake: [{write: src/a.spec.ts}]
    near_miss: [{write: src/a.test.ts}]
  - says: A pull request's title starts with its package in brackets.
    rule: {command: '^gh pr (create|edit)\b.* (--title|-t)[ =][^\[]'}
    mistake: [{run: 'gh pr create --title "Fix the dev server" --body x'}]
    near_miss: [{run: 'gh pr create --title "[wrangler] Fix the dev server" --body x'}]
  - says: Generated files are regenerated, and never edited.
    rule: {paths: [worker-configuration.d.ts, '**/generated/'], by_hand: true}
    mistake: [{run: 'sed -i s/a/b/ worker-configuration.d.ts'}]
    near_miss: [{run: 'pnpm wrangler types > worker-configuration.d.ts'}, {made: worker-configuration.d.ts}, {stop: Done.}]
  - says: Avoid the type any.
    rule: {language: typescript, pattern: {kind: predefined_type, regex: '^any$'}}
    mistake: [{write: a.ts, code: 'const all = rows as Array<any>;'}]
    near_miss: [{write: a.ts, code: 'expect.any(String); // note: any string'}]
  - says: Take expect from the test's context, and never import it from vitest.
    rule:
      language: typescript
      pattern: {kind: import_specifier, regex: '^expect\b', inside: {kind: import_statement, regex: '"vitest"', stopBy: end}}
    mistake: [{write: a.test.ts, code: "import {\n  expect,\n  it,\n} from \"vitest\";"}]
    near_miss: [{write: a.test.ts, code: "import { it } from \"vitest\";\nit(\"a\", ({ expect }) => expect(1));"}]
  - says: Run the tests and the checks before you push.
    approximate: One note needs any of the two. Needing both takes two notes.
    rule: {command: '^git push\b', needs: {ran: '^pnpm (run )?(check|test)'}}
    mistake: [{run: pnpm check}, {write: a.ts}, {run: git push}]
    near_miss: [{write: a.ts}, {run: pnpm check}, {run: git push}]
  - says: Read a package's AGENTS.md before you change the package.
    approximate: It takes one note for each package.
    rule: {paths: packages/wrangler/, needs: {read: packages/wrangler/AGENTS.md}}
    mistake: [{read: AGENTS.md}, {write: packages/wrangler/src/a.ts}]
    near_miss: [{read: packages/wrangler/AGENTS.md}, {write: packages/wrangler/src/a.ts}]
  - says: Read the changesets' README before you decide on one.
    approximate: A decision to write no changeset is no call.
    rule: {paths: '.changeset/*.md', change: create, needs: {read: .changeset/README.md}}
    mistake: [{write: .changeset/fix.md}]
    near_miss: [{run: cat .changeset/README.md}, {write: .changeset/fix.md}]
  - says: After changing dependencies, install so that the lock file follows.
    approximate: Any edit of package.json counts, so the rule asks for the install and not for a changed lock file.
    rule: {when: {changed: package.json}, needs: {ran: '^pnpm (install|i|add|remove)\b'}}
    mistake: [{write: package.json, code: '{"dependencies": {"a": "1"}}'}, {stop: Done.}]
    near_miss: [{write: package.json, code: '{"dependencies": {"a": "1"}}'}, {run: pnpm install}, {stop: Done.}]
  - says: When the output that users see changes, update the snapshots.
    approximate: It asks for a test run after any change to the source.
    rule: {when: {changed: packages/wrangler/src/}, needs: {ran: '^(pnpm .*test|vitest)'}, action: warn}
    mistake: [{write: packages/wrangler/src/a.ts, code: 'logger.log("Hi");'}, {stop: Done.}]
    near_miss: [{write: packages/wrangler/src/a.ts, code: 'logger.log("Hi");'}, {run: pnpm -F wrangler test -u}, {stop: Done.}]
  - says: Add a changeset where one is required.
    approximate: It takes any change to a package's source, tests aside, to require one.
    rule: {command: '^gh pr create', when: {changed: ['packages/*/src/', '!*.test.ts']}, needs: {changed: '.changeset/*.md'}}
    mistake: [{write: packages/wrangler/src/a.ts}, {run: gh pr create --fill}]
    near_miss: [{write: packages/wrangler/src/a.test.ts}, {run: gh pr create --fill}]
  - says: A new example of the vitest plugin has a tsconfig.json.
    checks: {examples: 'for each in fixtures/examples/*/; do test -f "$each/tsconfig.json" || exit 1; done'}
    rule: {when: {changed: fixtures/examples/}, needs: {check: examples}}
    mistake: [{write: fixtures/examples/queue/index.ts}, {stop: Done.}]
    near_miss: [{write: fixtures/examples/queue/index.ts}, {write: fixtures/examples/queue/tsconfig.json}, {stop: Done.}]
  - says: Miniflare's minor version is that of workerd.
    checks: {versions: 'test "$(grep -o "\.20[0-9]*\." packages/miniflare/package.json | sort -u | wc -l)" -eq 1'}
    rule: {when: {changed: packages/miniflare/package.json}, needs: {check: versions}}
    mistake: [{write: packages/miniflare/package.json, code: '{"version": "4.20260101.0", "workerd": "1.20260202.0"}'}, {stop: Done.}]
    near_miss: [{write: packages/miniflare/package.json, code: '{"version": "4.20260202.0", "workerd": "1.20260202.0"}'}, {stop: Done.}]
  - says: Work on a branch, and never commit on main.
    rule: {command: '^git commit\b', when: {branch: main}}
    mistake: [{run: git commit -am Fix}]
    near_miss: [{run: git checkout -b fix && git commit -am Fix}]
  - says: Run commands from the top of the workspace.
    rule: {command: '^pnpm ', when: {folder: ['*', '!.']}}
    mistake: [{run: cd packages/wrangler && pnpm test}]
    near_miss: [{run: (cd packages && ls) && pnpm -F wrangler test}]
  - says: Run no end-to-end test that needs credentials, unless the task calls for it.
    rule: {command: '^pnpm .*test:e2e', action: ask}
    mistake: [{run: pnpm -F wrangler run test:e2e}]
    near_miss: [{run: pnpm -F wrangler run test}]
  - says: Exported functions have JSDoc.
    rule:
      language: typescript
      pattern: {kind: export_statement, has: {kind: function_declaration}, not: {follows: {kind: comment, regex: '^/\*\*'}}}
    mistake: [{write: a.ts, code: "// Starts it.\nexport function start() {}"}]
    near_miss: [{write: a.ts, code: "/** Starts it. */\nexport function start() {}\nfunction own() {}"}]
  - says: Features for local development belong in Miniflare.
    rule: {paths: packages/wrangler/src/dev/, action: remind}
    mistake: [{write: packages/wrangler/src/dev/queues.ts}]
    near_miss: [{write: packages/miniflare/src/queues.ts}]
  - says: A comment explains why.
    rule: {language: typescript, pattern: {kind: comment, regex: '^//'}, action: remind}
    mistake: [{write: a.ts, code: 'count++; // add one'}]
    near_miss: [{write: a.ts, code: 'fetch("https://example.org");'}]
  - says: Prefer the narrowest test that shows the point.
    rule: {command: '^pnpm (run )?test(:ci)?$', action: remind}
    mistake: [{run: pnpm test}]
    near_miss: [{run: pnpm -F wrangler test dev.test.ts}]

modelcontextprotocol/python-sdk:
  - says: Use only uv, and neither pip nor uv pip install.
    rule: {command: '^(uv )?pip3? install\b'}
    mistake: [{run: python -m pip install httpx}]
    near_miss: [{run: uv add httpx && uv pip list}]
  - says: Ask for no package at @latest.
    rule: {command: '^uvx? .*@latest\b'}
    mistake: [{run: uvx ruff@latest check}]
    near_miss: [{run: uvx ruff@0.9.0 check && grep @latest README.md}]
  - says: Tests use anyio, and not asyncio.
    rule: {regex: '^\s*(import|from) asyncio\b|mark\.asyncio', paths: tests/}
    mistake: [{write: tests/test_a.py, code: import asyncio}]
    near_miss: [{write: tests/test_a.py, code: "import anyio\nBACKEND = 'asyncio'"}]
  - says: Tests are functions, with no classes named Test.
    rule: {regex: '^class Test', paths: tests/}
    mistake: [{write: tests/test_a.py, code: 'class TestLogin: ...'}]
    near_miss: [{write: tests/test_a.py, code: 'class FakeTestServer: ...'}]
  - says: Avoid new pragmas, type ignores and noqa.
    rule: {language: python, pattern: {kind: comment, regex: 'pragma:|type: ignore|noqa'}, action: warn}
    mistake: [{write: a.py, code: 'a = b()  # type: ignore'}]
    near_miss: [{write: a.py, code: 'HINT = "# noqa"'}]
  - says: Always pass --frozen to uv run.
    rule: {command: '^uv run\b', unless: '--frozen'}
    mistake: [{run: uv run pytest}]
    near_miss: [{run: uv run --frozen pytest}]
  - says: Imports stand at the top of the file.
    rule:
      language: python
      pattern: {any: [{kind: import_statement}, {kind: import_from_statement}], inside: {kind: function_definition, stopBy: end}}
    mistake: [{write: a.py, code: "def f():\n    import os"}]
    near_miss: [{write: a.py, code: "if TYPE_CHECKING:\n    import os"}]
  - says: Always pass an encoding for text files.
    rule:
      language: python
      pattern:
        any: [{pattern: 'open($$$)'}, {pattern: '$P.read_text($$$)'}, {pattern: '$P.write_text($$$)'}]
        not:
          has:
            field: arguments
            has: {any: [{kind: keyword_argument, regex: '^encoding'}, {kind: string, regex: '^.[rwax+]*b[+]?.$'}]}
    mistake: [{write: a.py, code: 'text = path.read_text()'}]
    near_miss: [{write: a.py, code: "open(a, 'rb')\nopen(\n    b,\n    encoding='utf-8',\n)"}]
  - says: In an except clause, log with logger.exception.
    rule: {language: python, pattern: {pattern: 'logger.error($$$)', inside: {kind: except_clause, stopBy: end}}}
    mistake: [{write: a.py, code: "try:\n    a()\nexcept OSError:\n    logger.error('no')"}]
    near_miss: [{write: a.py, code: "if not a():\n    logger.error('no')"}]
  - says: Catch Exception only in top-level handlers.
    approximate: A top-level handler is known by its function's name.
    rule:
      language: python
      pattern:
        kind: except_clause
        regex: '^except( Exception\b|:)'
        not: {inside: {kind: function_definition, stopBy: end, has: {field: name, regex: '^(main|run|_?handle.*)$'}}}
    mistake: [{write: a.py, code: "def parse():\n    try:\n        a()\n    except Exception:\n        pass"}]
    near_miss: [{write: a.py, code: "def main():\n    try:\n        a()\n    except Exception:\n        pass"}]
  - says: Look over the new pragmas before you push.
    rule: {command: '^git push\b', when: {changed: '*.py'}, needs: {ran: '^(grep|rg) .*pragma'}}
    mistake: [{write: a.py}, {run: git push}]
    near_miss: [{write: a.py}, {run: "git diff origin/main | grep -E 'pragma|noqa'"}, {run: git push}]
  - says: Read CONTRIBUTING.md before you open a pull request.
    rule: {command: '^gh pr create', needs: {read: CONTRIBUTING.md}}
    mistake: [{read: README.md}, {run: gh pr create --fill}]
    near_miss: [{read: CONTRIBUTING.md}, {run: gh pr create --fill}]
  - says: A change to the public API comes with a change to the docs.
    approximate: It takes every module that is not private for public API.
    rule: {when: {changed: ['src/mcp/', '!_[a-z]*.py']}, needs: {changed: docs/}, action: warn}
    mistake: [{write: src/mcp/client.py}, {stop: Done.}]
    near_miss: [{write: src/mcp/_util.py}, {stop: Done.}]
  - says: Only critical fixes are backported to v1.x.
    rule: {command: '^gh pr create .*(--base|-B)[ =]v1\.x', action: ask}
    mistake: [{run: gh pr create --base v1.x --fill}]
    near_miss: [{run: gh pr create --base main --fill}]
  - says: A maintainer decides what is added to __all__.
    rule:
      language: python
      pattern: {kind: string, inside: {kind: assignment, regex: '^__all__', stopBy: end}}
      action: ask
    mistake: [{write: src/mcp/__init__.py, code: "NAME = 'mcp'\n__all__ = [\n    'Client',\n    'Pool',\n]\n"}]
    near_miss: [{write: src/mcp/__init__.py, code: "NAME = 'sdk'\n__all__ = [\n    'Client',\n]\n"}]
  - says: The migration guide takes corrections, but no new entries.
    rule: {regex: '^#{2,} ', paths: docs/migration.md, action: ask}
    mistake: [{write: docs/migration.md, code: "## Clients\nUse teh new one.\n## Pools\n"}]
    near_miss: [{write: docs/migration.md, code: "## Clients\nUse the new one.\n"}]
  - says: Public functions and classes have docstrings.
    rule:
      language: python
      paths: src/
      pattern:
        any: [{kind: function_definition}, {kind: class_definition}]
        has: {field: name, regex: '^[^_]'}
        not: {has: {field: body, has: {kind: expression_statement, nthChild: 1, has: {kind: string}}}}
    mistake: [{write: src/a.py, code: "def connect():\n    return 1"}]
    near_miss: [{write: src/a.py, code: "def connect():\n    \"Open it.\"\n\ndef _own():\n    return 1"}]
  - says: Functions have type hints.
    rule:
      language: python
      paths: src/
      pattern:
        kind: function_definition
        any:
          - not: {has: {field: return_type, kind: type}}
          - has: {field: parameters, has: {any: [{kind: default_parameter}, {kind: identifier, not: {regex: '^(self|cls)$'}}]}}
    mistake: [{write: src/a.py, code: 'def send(self, message) -> None: ...'}]
    near_miss: [{write: src/a.py, code: 'def send(self, message: str, tries: int = 1) -> None: ...'}]
  - says: A test wraps a wait that could last for ever in anyio.fail_after.
    approximate: Such a wait is known by its method's name.
    rule:
      language: python
      paths: tests/
      pattern:
        any: [{pattern: 'await $A.wait()'}, {pattern: 'await $A.receive()'}]
        not: {inside: {kind: with_statement, stopBy: end, has: {kind: with_clause, regex: fail_after}}}
    mistake: [{write: tests/test_a.py, code: "async def test():\n    await done.wait()"}]
    near_miss: [{write: tests/test_a.py, code: "async def test():\n    with anyio.fail_after(5):\n        await done.wait()"}]
  - says: Tests mirror the source, so add to the file that is there.
    approximate: It cannot tell whether a fitting file exists, so it warns of each new one.
    rule: {paths: 'tests/**/test_*.py', change: create, action: warn}
    mistake: [{write: tests/test_client_pool_fix.py}]
    near_miss: [{write: tests/test_client.py, code: 'def test_pool(): ...'}]
  - says: Edit a page of the docs rather than adding one.
    rule: {paths: 'docs/**/*.md', change: create, action: ask}
    mistake: [{write: docs/pools.md}]
    near_miss: [{write: docs/index.md, code: Pools are shared.}]
  - says: A vulnerability alone is no reason to raise a dependency's floor.
    rule: {regex: '>=', paths: pyproject.toml, action: remind}
    mistake: [{write: pyproject.toml, code: 'dependencies = ["httpx>=0.28.1"]'}]
    near_miss: [{write: pyproject.toml, code: 'name = "mcp"'}]
  - says: Tests are fast and deterministic.
    rule: {regex: '\b(sleep|random\.\w+|time\.time)\(', paths: tests/, action: remind}
    mistake: [{write: tests/test_a.py, code: 'await anyio.sleep(2)'}]
    near_miss: [{write: tests/test_a.py, code: 'assert is_asleep(a)'}]

pydantic/pydantic-ai:
  - says: A commit has no Co-Authored-By line for the agent.
    rule: {commit: '(?i)co-authored-by: claude'}
    mistake: [{run: "git commit -F - <<EOF\nFix\n\nCo-Authored-By: Claude\nEOF"}]
    near_miss: [{run: 'git commit -m Fix && git log --grep "Co-Authored-By: Claude"'}]
  - says: Never force a push to the branch of an open pull request.
    approximate: It does not know whether a pull request is open, so it stops every forced push.
    rule: {command: '^git push\b.* (-f|--force\S*|\+\S+)( |$)'}
    mistake: [{run: git push --force-with-lease origin fix}]
    near_miss: [{run: git push --follow-tags origin fix}]
  - says: Run the pre-push review before every push.
    approximate: The review is seen only if it is run as a command.
    rule: {command: '^git push\b', needs: {ran: pre-push-review}}
    mistake: [{run: make pre-push-review}, {write: a.py}, {run: git push}]
    near_miss: [{write: a.py}, {run: make pre-push-review && git push}]
  - says: Fetch the list of labels before you apply one.
    rule: {command: '^gh (pr|issue) (create|edit) .*--(add-)?label', needs: {ran: '^gh label list'}}
    mistake: [{run: gh pr edit 7 --add-label bug}]
    near_miss: [{run: gh label list}, {run: gh pr edit 7 --add-label bug}]
  - says: Read the agents' index before you write code.
    rule: {paths: '*.py', needs: {read: agent_docs/index.md}}
    mistake: [{write: a.py}]
    near_miss: [{read: agent_docs/index.md}, {write: a.py}, {stop: Done.}]
  - says: Leave nothing uncommitted when you push.
    rule: {command: '^git push\b', when: {dirty: true}}
    mistake: [{write: a.py}, {run: git push}]
    near_miss: [{run: git push}]
  - says: Mend a bug with the narrowest change.
    rule: {paths: pydantic_ai/, when: {branch: ['fix*', 'bug*']}, action: remind}
    mistake: [{branch: fix/retries}, {write: pydantic_ai/agent.py}]
    near_miss: [{branch: feature/retries}, {write: pydantic_ai/agent.py}]
  - says: Never report a restriction that you did not meet.
    rule: {answer: "(?i)\\bI (don't have|do not have|lack) (permission|access)|\\bsandbox (prevents|blocks)", action: remind}
    mistake: [{stop: I don't have permission to push.}]
    near_miss: [{stop: The endpoint now checks that users have permission.}]
