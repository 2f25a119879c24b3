// Timonel's plugin for OpenCode. `timonel install opencode` writes it, and `timonel uninstall opencode` removes it.
// OpenCode takes any error in a hook for a refusal, so only a Refusal may leave one.

import { spawn } from "node:child_process"

const LAUNCH = null

const IS_ONE_RUN = process.argv.slice(2).includes("run") // `opencode run`, which has no screen for a toast
const KEPT_SESSIONS = 500
const OUTPUT_CHARS = 20_000
const TOAST_MS = 15_000
const TOAST_MESSAGES = 3

class Refusal extends Error {}

// It outlives a call of the plugin: OpenCode makes one for each folder, and one more for a follow-up at its exit.
const sessions = new Map()

// `timonel hook` hands the event to the running MCP server, and knows what to answer when Timonel fails.
function ask(payload) {
  const options = { env: { ...process.env, ...LAUNCH.env }, stdio: ["pipe", "pipe", "ignore"], windowsHide: true }
  const child = spawn(LAUNCH.command, [...LAUNCH.args, "hook", "--host", "opencode"], options)
  const seconds = payload.hook_event_name === "stop" ? LAUNCH.stopSeconds : LAUNCH.eventSeconds
  const printed = []
  let timer
  return new Promise((resolve, reject) => {
    timer = setTimeout(() => reject(child.kill("SIGKILL")), seconds * 1000)
    child.on("error", reject).on("close", (status) => (status === 0 ? resolve : reject)())
    child.stdout.on("data", (chunk) => printed.push(chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
    .then(() => JSON.parse(Buffer.concat(printed).toString() || "{}") ?? Promise.reject())
    .finally(() => clearTimeout(timer))
}

function textOf(parts) {
  return parts.flatMap((part) => (part.type === "text" && !part.ignored ? [part.text] : [])).join("\n")
}

// `opencode run` puts quotes around each argument that has a space.
function unquoted(words) {
  const bare = (whole, inside) => (inside.includes(" ") ? inside.replaceAll('\\"', '"') : whole)
  return IS_ONE_RUN ? words.replace(/(?<!\S)"(.*?)(?<!\\)"/gs, bare) : words
}

export const Timonel = async ({ client, directory }) => {
  if (/^(1|true|yes|on)$/i.test(process.env.TIMONEL_DISABLE ?? "")) return {}
  const unfinished = new Set()
  let toasted = []

  function stateOf(id) {
    if (!sessions.has(id)) sessions.set(id, { id, calls: new Map(), turns: 0, root: rootOf(id) })
    if (sessions.size > KEPT_SESSIONS) sessions.delete(sessions.keys().next().value)
    return sessions.get(id)
  }

  // The person's conversation, to which a subagent's belongs.
  async function rootOf(id) {
    const parent = await client.session.get({ path: { id } }).then((answer) => answer.data?.parentID, () => {})
    return parent ? stateOf(parent).root : id
  }

  async function send(name, session, fields = {}) {
    const root = await session.root
    const about = { session_id: session.id, parent_session_id: root === session.id ? "" : root, cwd: directory }
    const payload = { hook_event_name: name, ...about, ...fields }
    const reply = await ask(payload).catch(() => ({ notice: LAUNCH.cannotStart }))
    if (reply.notice && reply.notice !== session.lastNotice) tell((session.lastNotice = reply.notice))
    return reply
  }

  // A toast replaces the one before it, so it repeats what the person has not had time to read.
  function tell(text, variant = "warning") {
    if (IS_ONE_RUN) return void process.stderr.write(text + "\n")
    const unread = toasted.filter((each) => each.until > Date.now() && each.text !== text)
    toasted = [...unread, { text, until: Date.now() + TOAST_MS }].slice(-TOAST_MESSAGES)
    const message = toasted.map((each) => each.text).join("\n\n")
    client.tui.showToast({ body: { title: "Timonel", message, variant, duration: TOAST_MS } }).catch(() => {})
  }

  // A toast fades, and OpenCode's own error would cover it. So the answer also stays as a note, hidden from the model.
  function answerInstead(input, reply) {
    if (IS_ONE_RUN) return tell(reply.block)
    const parts = [{ type: "text", text: reply.block, ignored: true, metadata: { timonel: true } }]
    const body = { noReply: true, agent: input.agent, model: input.model, parts }
    client.session.prompt({ path: { id: input.sessionID }, body }).catch(() => {})
    setTimeout(tell, 500, reply.block, reply.answered ? "info" : "warning")
  }

  async function message(input, output) {
    if (output.parts.some((part) => part.metadata?.timonel)) return
    const session = stateOf(input.sessionID)
    session.turns++
    await session.stopping
    const typed = unquoted(textOf(output.parts.filter((part) => !part.synthetic)))
    const prompt = session.command ?? (typed || textOf(output.parts))
    const synthetic = output.parts.every((part) => part.synthetic)
    session.command = session.lastNotice = undefined
    if (!synthetic && (await session.root) === session.id) toasted = []
    const reply = await send("message", session, { prompt, synthetic, turn_id: output.message.id })
    if (reply.block) {
      answerInstead(input, reply)
      throw new Refusal(reply.block)
    }
    const { agent, model } = output.message
    Object.assign(session, { isWorking: true, isInterrupted: false, answer: "", agent, model, directory })
    if (!reply.context) return
    const where = { id: `${output.parts.at(-1).id}t`, sessionID: session.id, messageID: output.message.id }
    output.parts.push({ ...where, type: "text", text: reply.context, synthetic: true })
  }

  async function beforeTool(input, output) {
    const session = stateOf(input.sessionID)
    const call = { tool_name: input.tool, tool_input: output.args, tool_use_id: input.callID }
    const reply = await send("before_tool", session, call)
    if (reply.block) throw new Refusal(reply.block)
    Object.assign(output.args, reply.args)
    session.calls.set(input.callID, call)
  }

  // Returns what the model should be told with the result.
  async function afterTool(sessionID, callID, failed, output) {
    const session = stateOf(sessionID)
    const call = session.calls.get(callID)
    return session.calls.delete(callID) && (await send("after_tool", session, { ...call, failed, output })).context
  }

  async function toolFinished(input, output) {
    const failed = Boolean(output?.isError) || (input.tool === "bash" && output.metadata?.exit !== 0)
    const printed = input.tool === "bash" ? output.output?.slice(-OUTPUT_CHARS) : undefined
    const text = await afterTool(input.sessionID, input.callID, failed, printed)
    if (text && Array.isArray(output.content)) output.content.push({ type: "text", text })
    else if (text) output.output += `\n\n${text}`
  }

  // There is no stop hook. An idle conversation is checked, and sent back with a message of our own.
  async function settle(session) {
    const turn = session.turns
    if ((await session.root) !== session.id) {
      await send("closed", session)
      return void sessions.delete(session.id)
    }
    while (turn === session.turns) {
      const name = session.isInterrupted ? "interrupted" : "stop"
      session.stopping = send(name, session, { answer: session.answer, failed: session.isInterrupted })
      const { block } = await session.stopping
      if (!block || turn !== session.turns) return
      await sendBack(session, block)
    }
  }

  async function sendBack(session, text) {
    tell(text)
    const parts = [{ type: "text", text, synthetic: true, metadata: { timonel: true } }]
    const body = { agent: session.agent, model: session.model, parts }
    Object.assign(session, { answer: "", isSentBack: true })
    await client.session.prompt({ path: { id: session.id }, body }).finally(() => (session.isSentBack = false))
    if (IS_ONE_RUN) tell(session.answer)
  }

  async function event({ event: { type, properties } }) {
    const session = sessions.get(properties?.sessionID ?? properties?.part?.sessionID)
    if (!session) return
    if (type === "session.idle" && session.isWorking) {
      session.isWorking = false
      const work = settle(session).catch(() => {})
      unfinished.add(work)
      await work.finally(() => unfinished.delete(work))
    } else if (type === "session.error" && properties.error?.name !== "ContextOverflowError") {
      session.isInterrupted = true
    } else if (type === "session.compacted") {
      await send("compacted", session)
    } else if (type === "message.part.updated" && properties.part.state?.status === "error") {
      await afterTool(session.id, properties.part.callID, true) // a tool that fails fires no hook
    } else if (type === "permission.asked" && IS_ONE_RUN && sessions.get(await session.root)?.isSentBack) {
      // `opencode run` has stopped listening by now, and the call would wait for ever.
      const path = { id: session.id, permissionID: properties.id }
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "reject" } })
    }
  }

  async function dispose() {
    if (IS_ONE_RUN) await Promise.all(unfinished) // a person should not wait for checks in order to quit
    const open = [...sessions.values()].filter((session) => session.directory === directory)
    await Promise.all(open.map((session) => send("closed", session)))
  }

  const hooks = {
    config(config) {
      const command = [LAUNCH.command, ...LAUNCH.args, "serve"]
      const timonel = { type: "local", command, environment: LAUNCH.env, timeout: LAUNCH.stopSeconds * 1000 }
      config.mcp = { ...config.mcp, timonel }
    },
    "command.execute.before"(input) {
      // The message will be the command's template, of which the person typed only this.
      stateOf(input.sessionID).command = `/${input.command} ${unquoted(input.arguments)}`
    },
    "chat.message": message,
    "tool.execute.before": beforeTool,
    "tool.execute.after": toolFinished,
    "experimental.text.complete"(input, output) {
      stateOf(input.sessionID).answer = output.text
    },
    event,
    dispose,
  }
  const guarded = (hook) => async (input, output) => {
    try {
      await hook(input, output)
    } catch (error) {
      if (error instanceof Refusal) throw error
    }
  }
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guarded(hook)]))
}
