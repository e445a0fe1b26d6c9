// Drives belay serve with the official SDK's WebSocket client, through a link that drops:
// ws-client.js VERSION URL. It prints each message after its sender.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { createWebSocketStream } from "@agentclientprotocol/sdk/experimental/ws-client";

const [version, url] = process.argv.slice(2);
const v2 = version === "2";
const acp = await import(v2 ? "@agentclientprotocol/sdk/experimental/v2/unstable" : "@agentclientprotocol/sdk");
const setup = { cwd: process.cwd(), mcpServers: [] };
const token = process.env.BELAY_TOKEN;

// Node's own WebSocket, with its headers where the SDK passes them, and a transcript.
class Socket extends WebSocket {
  constructor(url, protocols, { headers }) {
    super(url, { protocols, headers });
    this.addEventListener("message", ({ data }) => console.log("agent", data));
  }

  send(data) {
    console.log("client", data);
    super.send(data);
  }
}

// One connection, through a proxy of its own, and what the SDK has passed on from it.
class Phone {
  #updates = [];
  #news = new EventEmitter();
  #sockets = [];
  #request = Promise.withResolvers();

  // The first request for permission, and a function that allows it.
  asked = this.#request.promise;
  requests = 0;

  async open(credentials) {
    const { hostname, port, pathname } = new URL(url);
    const proxy = createServer((near) => {
      const far = connect(port, hostname);
      this.#sockets.push(near, far);
      near.pipe(far).pipe(near);
      proxy.close();
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const address = `ws://127.0.0.1:${proxy.address().port}${pathname}`;
    this.agent = acp
      .client({ name: "interop" })
      .onRequest("session/request_permission", ({ params }) => {
        const { optionId } = params.options.find(({ kind }) => kind === "allow_once");
        this.requests++;
        return new Promise((answer) => {
          this.#request.resolve({ params, allow: () => answer({ outcome: { outcome: "selected", optionId } }) });
        });
      })
      .onNotification("session/update", ({ params }) => {
        this.#updates.push(JSON.stringify(params.update));
        this.#news.emit("update");
      })
      .connect(createWebSocketStream(address, { WebSocket: Socket, ...credentials })).agent;
    const hello = v2 ? { info: { name: "interop", version: "1" }, capabilities: {} } : { clientCapabilities: {} };
    const { protocolVersion } = await this.agent.request("initialize", { protocolVersion: Number(version), ...hello });
    assert.equal(protocolVersion, Number(version));
    return this;
  }

  load(sessionId) {
    return v2
      ? this.agent.request("session/resume", { sessionId, ...setup, replayFrom: { type: "start" } })
      : this.agent.request("session/load", { sessionId, ...setup });
  }

  // Waits for an update that holds all the words, and forgets it and those before.
  async sees(...words) {
    for (;;) {
      if (this.#updates.length === 0) await once(this.#news, "update");
      const update = this.#updates.shift();
      if (words.every((word) => update.includes(word))) return;
    }
  }

  // Neither side gets a closing frame.
  cut() {
    for (const socket of this.#sockets) socket.resetAndDestroy();
  }
}

// The link drops while a command waits for consent.
const first = await new Phone().open({ headers: { Authorization: `Bearer ${token}` } });
const { sessionId } = await first.agent.request("session/new", setup);
const turn = first.agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "pack it" }] });
const lost = await first.asked;
if (v2) await turn; // in v2 the reply does not wait for the turn's end
first.cut();
if (!v2) await assert.rejects(turn);

// The next one has the token where a browser puts it. It gets the turn so far, the request, and the rest.
const second = await new Phone().open({ protocols: ["acp.v1", `bearer.${token}`] });
await second.load(sessionId);
await second.sees("user_message", "pack it");
await second.sees("agent_message", "packing");
const again = await second.asked;
assert.deepEqual(again.params, lost.params);
assert.ok(!existsSync("runs"), "the command ran without consent");
again.allow();
const output = "rope-1 rope-2 rope-3";
if (v2) await second.sees("terminal_output_chunk", btoa(output));
await second.sees("tool_call_update", '"completed"', v2 ? "terminal" : output);
await second.sees("agent_message_chunk", "packed");
if (v2) await second.sees('"idle"', "end_turn");
assert.equal(second.requests, 1);
assert.equal(readFileSync("runs", "utf8"), "ran\n");
await second.agent.request("session/close", { sessionId });
second.cut();
