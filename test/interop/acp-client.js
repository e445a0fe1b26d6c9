// Drives belay with the official ACP SDK: acp-client.js VERSION BELAY SERVER_URL.
// It prints each message after its sender, and "finish" when the running task should end.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";

const [version, belay, url] = process.argv.slice(2);
const v2 = version === "2";
const acp = await import(v2 ? "@agentclientprotocol/sdk/experimental/v2/unstable" : "@agentclientprotocol/sdk");
const setup = { cwd: process.cwd(), mcpServers: [{ type: "http", name: "jobs", url, headers: [] }] };
const text = (text) => [{ type: "text", text }];

// One belay process, and the updates that the SDK has passed on from it.
class Window {
  #updates = [];
  #news = new EventEmitter();

  async open() {
    this.child = spawn(belay, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
    const input = new PassThrough();
    input.pipe(this.child.stdin);
    createInterface({ input }).on("line", (line) => console.log("client", line));
    createInterface({ input: this.child.stdout }).on("line", (line) => console.log("agent", line));
    this.agent = acp
      .client({ name: "interop" })
      .onRequest("session/request_permission", ({ params }) => ({
        outcome: { outcome: "selected", optionId: params.options[0].optionId },
      }))
      .onNotification("session/update", ({ params }) => {
        this.#updates.push(JSON.stringify(params.update));
        this.#news.emit("update");
      })
      .connect(acp.ndJsonStream(Writable.toWeb(input), Readable.toWeb(this.child.stdout))).agent;
    const hello = v2 ? { info: { name: "interop", version: "1" }, capabilities: {} } : { clientCapabilities: {} };
    const { protocolVersion } = await this.agent.request("initialize", { protocolVersion: Number(version), ...hello });
    assert.equal(protocolVersion, Number(version));
    return this;
  }

  // Waits for an update that holds all the words, and forgets it and those before.
  async sees(...words) {
    for (;;) {
      if (this.#updates.length === 0) await once(this.#news, "update");
      const update = this.#updates.shift();
      if (words.every((word) => update.includes(word))) return JSON.parse(update);
    }
  }

  async ends(prompt, reason) {
    const reply = await prompt;
    assert.equal((v2 ? await this.sees('"idle"', "stopReason") : reply).stopReason, reason);
  }

  async crash() {
    this.child.kill("SIGKILL");
    await once(this.child, "close");
  }
}

const first = await new Window().open();
const { sessionId } = await first.agent.request("session/new", setup);
const say = (window, words) => window.agent.request("session/prompt", { sessionId, prompt: text(words) });

// A task goes to the background, and a steering message reaches the model meanwhile.
const building = say(first, "build it");
await first.sees("agent_message_chunk", "waiting");
if (v2) assert.equal((await first.sees('"idle"')).background.length, 1);
const { outcome } = await first.agent.request("_session/steering", { sessionId, prompt: text("use gold") });
assert.equal(outcome, v2 ? "startedNewTurn" : "injected");
await first.sees("agent_message_chunk", "steered");
if (v2) await first.sees('"idle"');
console.log("report");
await first.sees("in_progress", "linking");
console.log("finish");
await first.sees("completed", "artifact-1");
await first.sees("agent_message_chunk", "built");
await first.ends(building, "end_turn");

// A cancel ends the turn, and spares its background task.
const again = say(first, "again");
await first.sees("agent_message_chunk", "pondering");
console.log("report");
await first.sees("in_progress", "linking");
await first.agent.notify("session/cancel", { sessionId });
await first.ends(again, "cancelled");
await first.crash();

// The next process replays the session and picks the task up.
const second = await new Window().open();
await (v2
  ? second.agent.request("session/resume", { sessionId, ...setup, replayFrom: { type: "start" } })
  : second.agent.request("session/load", { sessionId, ...setup }));
await second.sees("user_message", "use gold");
if (v2) await second.sees("replay_complete");
console.log("finish");
await second.sees("completed", "artifact-2");
const last = v2 ? undefined : say(second, "and now?"); // in v2 the result starts the model
await second.sees("agent_message_chunk", "rebuilt");
await second.ends(last, "end_turn");
const { title } = await second.agent.request("session/set_title", { sessionId, title: " Gold\nbuild " });
assert.equal(title, "Gold build");
await second.sees("session_info_update", "Gold build");
assert.equal((await second.agent.request("auth/status", {})).state, "authenticated");
await second.agent.request("session/close", { sessionId });
await second.crash();
