mcp_servers:
  timonel:
    command: @PYTHON@
    args:
    - -E
    - -P
    - -m
    - timonel
    - serve
    env:
      TIMONEL_HOME: @HOME@/.hermes/timonel
      HERMES_HOME: @HOME@/.hermes
      TIMONEL_DB_PATH: ${TIMONEL_DB_PATH}
      ULTRATIMONEL_DB_PATH: ${ULTRATIMONEL_DB_PATH}
      TIMONEL_VAULT: ${TIMONEL_VAULT}
      SENTINELA_MEMORY_DIR: ${SENTINELA_MEMORY_DIR}
      TIMONEL_DISABLE: ${TIMONEL_DISABLE}
      SSH_AUTH_SOCK: ${SSH_AUTH_SOCK}
      DBUS_SESSION_BUS_ADDRESS: ${DBUS_SESSION_BUS_ADDRESS}
      XDG_CONFIG_HOME: ${XDG_CONFIG_HOME}
      TIMONEL_HOST: hermes
plugins:
  enabled:
  - timonel
  hook_callback_timeout: 0
mcp_discovery_timeout: 10
