#!/usr/bin/env bash
# Deploys the pre-flight rules to SOUL.md. Takes the flags of `timonel soul`.
# An installed Timonel comes first, because the clone's must download its environment.
exec "$(command -v timonel || echo "$(dirname "${BASH_SOURCE[0]}")/timonel")" soul "$@"
