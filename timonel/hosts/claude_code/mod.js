// Lends Claude Code's model to Timonel. `timonel install claude-code` writes this file, and replaces any edits.
// It changes nothing in a conversation: it only answers the questions that Timonel's bridge hands it.

const BRIDGE = [/* bridge */];

export function register(on) {
  on("session.start", async ($, event, next) => {
    const started = await next(event);
    serve($).catch(() => {}); // with no bridge, Timonel runs `claude -p`
    return started;
  });
}

async function serve($) {
  const { token } = await $.process.open({ argv: BRIDGE });
  let unread = "";
  for (;;) {
    const piece = await $.process.read({ token });
    if (!("stream" in piece)) return;
    if (piece.stream !== "stdout") continue;
    const lines = (unread + piece.text).split("\n");
    unread = lines.pop();
    for (const line of lines) reply($, token, JSON.parse(line)).catch(() => {});
  }
}

async function reply($, token, question) {
  const answer = await ask($, question).catch((error) => ({ error: String(error) }));
  await $.process.send({ token, text: JSON.stringify({ id: question.id, ...answer }) + "\n" });
}

async function ask($, question) {
  const result = await $.model.complete({
    model: question.model,
    system: question.instructions,
    prompt: question.text,
    maxTokens: question.reply_tokens,
    timeoutMs: Math.ceil(question.seconds * 1000),
    effort: "low",
  });
  if (result.isAnswered) return { text: result.text };
  if (result.reason === "empty-reply") return { text: "" };
  return { error: result.status ? `${result.error}, HTTP ${result.status}` : (result.error ?? result.reason) };
}
