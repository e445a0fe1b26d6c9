// Drives the job server that the arguments start, with the official client.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, ...args] = process.argv.slice(2);

async function connect(options) {
  const client = new Client({ name: "interop", version: "1" }, options);
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  return client;
}

async function connectWithTasks() {
  const tasks = new TasksClientExtension();
  await connect({ versionNegotiation: { mode: { pin: "2026-07-28" } }, extensions: [tasks] });
  return tasks;
}

const say = { name: "say", arguments: { word: "carabiner" } };

const plain = await connect({ versionNegotiation: { mode: "legacy" } });
assert.deepEqual((await plain.listTools()).tools.map((tool) => tool.name), ["nap", "say"]);
assert.match((await plain.callTool(say)).content[0].text, /carabiner/);
await plain.close();

// One server starts the tasks, and the next one finishes them.
const first = await connectWithTasks();
const said = (await first.callTool(say)).task.taskId;
const nap = (await first.callTool({ name: "nap", arguments: {} })).task.taskId;
await first.client.close();

const second = await connectWithTasks();
await second.cancel(nap);
assert.equal((await second.waitFor(nap)).status, "cancelled");
const { result } = await second.waitFor(said);
assert.deepEqual(result.structuredContent, { exitCode: 0 });
const log = await second.client.readResource({ uri: result.content[1].uri });
assert.equal(log.contents[0].text, "carabiner\n");
await second.client.close();
