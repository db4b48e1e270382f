// Runs the WASI port in a child process, and wakes it through its input: node host.mjs MODULE.wasm
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [node, script, module, role] = process.argv;

if (role === "guest") {
  const { WASI } = await import("node:wasi");
  const wasi = new WASI({ version: "preview1", returnOnExit: true });
  const imports = { wasi_snapshot_preview1: wasi.wasiImport };
  const { instance } = await WebAssembly.instantiate(readFileSync(module), imports);
  process.exit(wasi.start(instance));
}

const guest = spawn(node, ["--no-warnings", script, module, "guest"], {
  stdio: ["pipe", "pipe", "inherit"],
});
guest.on("close", (code) => (process.exitCode = code ?? 1));
for await (const line of createInterface({ input: guest.stdout })) {
  if (line === "wake me") {
    setTimeout(() => guest.stdin.write("\n"), 5);
  } else {
    console.log(line);
  }
}
