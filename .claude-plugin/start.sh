# Starts Timonel for Claude Code. The argument is `serve`, or the event of a command hook.
#
# uvx builds an environment whenever the source has changed. Later starts run that environment's Python
# directly, since uvx would ask the network each time.
# Claude Code reports a server that is down on every prompt and call. So when Timonel cannot or should not
# run, `stand_by` answers in its place.

root=$CLAUDE_PLUGIN_ROOT
data=$CLAUDE_PLUGIN_DATA
pythons=">=3.11,<3.15"
patience=20 # seconds. Claude Code gives a server 30 to start

# Whether `timonel install` has put in hooks of its own, and their Python is still there.
has_own_install() {
  program=$(tr -d '\r\n\t' 2>/dev/null <"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" |
    sed -n 's/.*"command": *"\([^"]*\)", *"args": *\[ *"-E", *"-P", *"-m", *"timonel", *"hook".*/\1/p')
  case $program in
    *\\*) ;; # JSON's escapes hide the path
    *) [ -x "$program" ] ;;
  esac
}

# Whether there is an environment. Its source's checksum is then in $built.
is_built() {
  { read -r built && read -r python; } 2>/dev/null <"$data/built" && [ -x "$python" ]
}

# From a copy with a new path, because uv's cache does not notice a change in a folder's source.
build() {
  copy=$data/source-$checksum
  if [ ! -d "$copy" ]; then
    mkdir "$copy.$$" && cp -R .gitignore LICENSE README.md pyproject.toml timonel "$copy.$$" || return
    [ -d "$copy" ] || mv "$copy.$$" "$copy"
    rm -rf "$copy.$$"
  fi
  # A cache of its own outlasts `uv cache clean`, and is removed with the plugin.
  python=$(UV_CACHE_DIR=${UV_CACHE_DIR:-$data/uv} "$uvx" --isolated --python "$pythons" --from "$copy" \
    python -E -P -c 'import sys, timonel.server.main; print(sys.executable)') || return
  cp .claude-plugin/timonel "$data/timonel" && chmod +x "$data/timonel" || return
  printf '%s\n' "$checksum" "$python" >"$data/built.$$" && mv "$data/built.$$" "$data/built" || return
  for old in "$data"/source-*; do
    case $old in "$copy"*) ;; *) rm -rf "$old" ;; esac
  done
  rm -f "$data/build.log"
}

# Brings the environment up to date, or names the $trouble. A slow build goes on in the background.
update() {
  checksum=$(cd "$root" && find pyproject.toml timonel -type f ! -path '*/__pycache__/*' -exec cksum {} + |
    LC_ALL=C sort | cksum | tr ' ' -)
  if is_built && [ "$built" = "$checksum" ]; then
    rm -f "$data/build.log" # doctor takes it for an unfinished build
    return
  fi
  trouble=no-uv
  uvx=$(PATH=$PATH:$HOME/.local/bin; command -v uvx) || return
  mkdir -p "$data"
  (trap '' HUP INT TERM; cd "$root" && build) </dev/null >"$data/build.log" 2>&1 &
  trouble=slow deadline=$(($(date +%s) + patience))
  while kill -0 $! 2>/dev/null; do
    [ "$(date +%s)" -lt "$deadline" ] || return
    sleep 0.2
  done
  trouble=failed
}

sentence() {
  log=$(printf %s "$data/build.log" | sed 's/[\\"]/\\\\\\&/g') # as JSON within JSON
  case $trouble-${LANGUAGE:-${LC_ALL:-${LC_MESSAGES:-$LANG}}} in
    no-uv-es*) said="Timonel está apagado porque necesita uv: instálalo (https://docs.astral.sh/uv/) y reinicia Claude Code." ;;
    no-uv-pt*) said="O Timonel está desligado porque precisa do uv: instale-o (https://docs.astral.sh/uv/) e reinicie o Claude Code." ;;
    no-uv-*) said="Timonel is off because it needs uv: install that (https://docs.astral.sh/uv/), then restart Claude Code." ;;
    slow-es*) said="Timonel aún se está descargando y no comprueba nada hasta que reinicies Claude Code dentro de un minuto." ;;
    slow-pt*) said="O Timonel ainda está sendo baixado e não verifica nada até você reiniciar o Claude Code daqui a um minuto." ;;
    slow-*) said="Timonel is still downloading, so it checks nothing until you restart Claude Code in a minute." ;;
    ready-es*) said="Timonel está listo, pero no comprueba nada hasta que reinicies Claude Code." ;;
    ready-pt*) said="O Timonel está pronto, mas não verifica nada até você reiniciar o Claude Code." ;;
    ready-*) said="Timonel is ready, but it checks nothing until you restart Claude Code." ;;
    failed-es*) said="Timonel está apagado porque uv no pudo instalarlo: mira $log y reinicia Claude Code." ;;
    failed-pt*) said="O Timonel está desligado porque o uv não conseguiu instalá-lo: veja $log e reinicie o Claude Code." ;;
    failed-*) said="Timonel is off because uv could not install it: see $log, then restart Claude Code." ;;
  esac
  printf '\\"systemMessage\\":\\"%s\\"' "$said"
}

# An MCP server with no tools, which allows everything. Its first hook's reply has the fields in $1.
stand_by() {
  fields=$1 method='' id=''
  wanted='"method":"[^"]*"|"id":("[^"]*"|[0-9]+)'
  LC_ALL=C grep --label="timonel-off-$PPID." --line-buffered -aoE "$wanted" | while read -r part; do
    case $part in
      '"id"'*) id=$part ;;
      '"method":"notifications/'*) ;;
      *) method=$part ;;
    esac
    [ "$id" ] && [ "$method" ] || continue
    case $method in
      *'"initialize"') reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"timonel","version":"0"}}' ;;
      *'"tools/list"') reply='"result":{"tools":[]}' ;;
      *'"tools/call"') reply='"result":{"content":[{"type":"text","text":"{'$fields'}"}]}' fields='' ;;
      *'"ping"') reply='"result":{}' ;;
      *) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
    printf '{"jsonrpc":"2.0",%s,%s}\n' "$id" "$reply"
    method='' id=''
  done
}

# Whether this Claude Code's server is `stand_by`. Its label is in the list of processes for just as long as
# it runs, while a marker file could outlast it.
is_standing_by() {
  if [ -d /proc/self ]; then
    grep -aqs "timonel-off-${PPID}[.]" /proc/[0-9]*/cmdline
  else
    ps -A -ww -o args= 2>/dev/null | grep -aq "timonel-off-${PPID}[.]"
  fi
}

if has_own_install; then
  [ "$1" != serve ] || stand_by ''
  exit 0
fi
[ "$1" = SessionEnd ] || update
if ! is_built; then # an earlier version is better than none
  [ "$1" != serve ] || stand_by "$(sentence)"
  exit 0
fi
if [ "$1" = SessionStart ] && is_standing_by; then # as after /clear, which keeps the server
  trouble=ready
  printf '{%s}\n' "$(sentence | tr -d '\\')"
  exit 0
fi
export TIMONEL_PLUGIN="$data"
[ "$1" != serve ] || exec "$python" -E -P -m timonel serve
exec "$python" -E -P -m timonel hook --host claude-code
