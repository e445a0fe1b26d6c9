// A stdio server on the official TypeScript SDK, with one tool that runs as an extension task.
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const store = new InMemoryTaskStore();

async function bake(task) {
  for (const stage of ["Kneading", "Proving", "Baking"]) {
    await task.status(stage);
    await sleep(1000);
  }
  await task.complete({ content: [{ type: "text", text: "One loaf of rye" }] });
}

serveStdio(() => {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 100 });
  const server = new McpServer({ name: "bakery", version: "1" }, { extensions: [tasks] });
  server.registerTool("bake", { description: "Bake a loaf." }, async (ctx) => {
    const created = await tasks.create(ctx);
    bake(store.handle(created.taskId)).catch(console.error);
    return created;
  });
  return server;
});

process.stdin.on("end", () => store.close());
