# Sourced by the other scripts: builds .venv on first use, and again when the requirements change.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${TIMONEL_VENV:-$root/.venv}

find_python() {
  for candidate in "${PYTHON:-python3}" python3.13 python3.12 python3.11 python3.14; do
    if "$candidate" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "Timonel needs Python 3.11 to 3.14. Install it, or name it in PYTHON." >&2
  return 1
}

# prepare NAME [EXTRAS]. All output goes to stderr, because stdout may carry JSON-RPC.
prepare() {
  local stamp=$venv/.ready-$1 wanted python
  wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
  echo "Setting up $venv …" >&2
  if [ ! -x "$venv/bin/pip" ]; then
    python=$(find_python)
    "$python" -m venv "$venv" >&2
  fi
  "$venv/bin/python" -m pip install --quiet --constraint "$root/constraints.txt" --editable "$root${2:-}" >&2 </dev/null
  echo "$wanted" >"$stamp"
}
