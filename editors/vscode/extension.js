// @ts-check
// Registers wavedbg as a debugger, and adds a lane picker.

const vscode = require("vscode");

/** @param {vscode.DebugSession} session */
function createDebugAdapterDescriptor(session) {
  const path = vscode.workspace.getConfiguration("wavedbg").get("path", "wavedbg");
  return new vscode.DebugAdapterExecutable(path, ["-q", "-i=dap", ...(session.configuration.debuggerArgs ?? [])]);
}

async function selectLane() {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== "wavedbg") return;
  /** @type {{threadId: number, lanes: {lane: number, active: boolean, workItem: number[]}[]}} */
  const { threadId, lanes } = await session.customRequest("wavedbg/lanes", {});
  const items = lanes.map(({ lane, active, workItem }) => ({
    lane,
    label: `Lane ${lane}`,
    description: `work-item [${workItem}]${active ? "" : ", inactive"}`,
  }));
  const placeHolder = items.length ? `A lane of thread ${threadId}` : "The current thread is not a wave";
  const picked = await vscode.window.showQuickPick(items, { placeHolder });
  if (picked) await session.customRequest("wavedbg/selectLane", { threadId, lane: picked.lane });
}

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("wavedbg", { createDebugAdapterDescriptor }),
    vscode.commands.registerCommand("wavedbg.selectLane", selectLane),
  );
};
