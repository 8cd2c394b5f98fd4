// Debugs a kernel through VS Code's own test client.
//
//     node dap_session.js direct|cdt WAVEDBG PROGRAM LINE
//
// "direct" talks to wavedbg's adapter. "cdt" talks to Eclipse's, which drives wavedbg over MI.

const assert = require("node:assert/strict");
const { dirname, join } = require("node:path");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const [adapter, wavedbg, program, lineText] = process.argv.slice(2);
const line = Number(lineText);
const source = { path: join(dirname(program), "scale.hip") };
const isDirect = adapter === "direct";
const client = isDirect
  ? new DebugClient(wavedbg, "-i=dap", "wavedbg")
  : new DebugClient("node", require.resolve("cdt-gdb-adapter/dist/debugAdapter.js"), "gdb");
client.defaultTimeout = 120_000;

let output = "";
client.on("output", (event) => (output += event.body.output));
const request = async (command, body) => (await client.customRequest(command, body)).body;

async function until(event, command, body) {
  const [happened] = await Promise.all([client.waitForEvent(event), request(command, body)]);
  return happened.body;
}

async function topFrame(threadId) {
  return (await request("stackTrace", { threadId })).stackFrames[0];
}

async function open(reference) {
  const { variables } = await request("variables", { variablesReference: reference.variablesReference });
  return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
}

async function scope(threadId, index) {
  return (await request("scopes", { frameId: (await topFrame(threadId)).id })).scopes[index];
}

async function whatOnlyOurAdapterDoes(threadId, first) {
  assert.equal((await until("stopped", "stepBack", { threadId })).reason, "step");
  assert.equal((await topFrame(threadId)).line, line);
  await until("stopped", "next", { threadId });

  const { threads } = await request("threads");
  assert.equal(threads.filter((thread) => thread.name.includes(", lane ")).length, 17);
  assert.match(threads.at(-1).name, /and 23 more waves/);

  const lanes = await open((await open(await scope(threadId, 1))).item);
  assert.equal(Object.keys(lanes).length, 64);
  assert.equal(lanes["lane 63"].value, `${first + 63}`);

  const frame = await topFrame(threadId);
  const hover = (expression) => request("evaluate", { expression, frameId: frame.id, context: "hover" });
  assert.equal((await hover("pair.scaled")).result, `${(first + 5) / 2}`);
  await assert.rejects(hover("item = 0"), /does not call functions or assign/);

  const { pair } = await open(await scope(threadId, 0));
  assert.match(pair.memoryReference, /^private_lane#0x/);
  await request("setVariable", { variablesReference: pair.variablesReference, name: "item", value: "0x01020304" });
  const { data } = await request("readMemory", { memoryReference: pair.memoryReference, count: 4 });
  assert.deepEqual([...Buffer.from(data, "base64")], [4, 3, 2, 1]);

  const memoryReference = frame.instructionPointerReference;
  const { instructions } = await request("disassemble", {
    memoryReference,
    instructionOffset: -2,
    instructionCount: 5,
  });
  assert.deepEqual(
    [instructions.length, instructions[2].address, instructions[2].line],
    [5, memoryReference, line + 1],
  );

  await request("setBreakpoints", {
    source,
    breakpoints: [{ line: line + 3, condition: "item == 2559", logMessage: "100% of {item} is {result}" }],
  });
}

async function main() {
  await client.start();
  await client.initializeRequest();
  const launch = isDirect ? { args: ["it's"] } : { gdb: wavedbg, arguments: "plain" };
  await until("initialized", "launch", { program, ...launch });
  await request("setBreakpoints", { source, breakpoints: [{ line }] });
  const { threadId, reason } = await until("stopped", "configurationDone");
  const frame = await topFrame(threadId);
  assert.deepEqual([reason, frame.name, frame.line], ["breakpoint", "scale", line]);
  const first = Number((await open(await scope(threadId, 0))).item.value);
  await request("setBreakpoints", { source, breakpoints: [] });

  const prefix = isDirect ? "" : ">";
  const run = async (command) =>
    request("evaluate", { expression: prefix + command, frameId: (await topFrame(threadId)).id, context: "repl" });
  await run("set scheduler-locking on");
  if (isDirect) await until("stopped", "wavedbg/selectLane", { threadId, lane: 5 });
  else await run("lane 5");

  assert.equal((await until("stopped", "next", { threadId })).reason, "step");
  assert.equal((await topFrame(threadId)).line, line + 1);
  const frameId = (await topFrame(threadId)).id;
  // Eclipse's adapter would reuse its variable object for `result`, which stays with lane 0.
  const { result } = await request("evaluate", { expression: "result + 1", frameId, context: "watch" });
  assert.equal(result, `${3 * (first + 5) + 1}`);

  if (isDirect) await whatOnlyOurAdapterDoes(threadId, first);
  await run("set scheduler-locking off");
  await until("terminated", "continue", { threadId });
  if (isDirect) assert.match(output, /100% of 2559 is 7678\n.*last 10237, "it's"\n/s);
  await client.stop();
  console.log("ok");
}

main().catch((error) => {
  console.error(error, output);
  process.exit(1);
});
