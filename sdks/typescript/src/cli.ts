#!/usr/bin/env node
// `npx onceward`: runs this platform's binary in our place, which Node 20 can do only as a child.

import { spawn } from "node:child_process";
import { constants } from "node:os";

import { bundledBinary } from "./child/binary.js";
import { describe } from "./errors.js";

function fail(error: unknown): void {
  console.error(`error: ${describe(error)}`);
  process.exitCode = 1;
}

try {
  const binary = spawn(bundledBinary(), process.argv.slice(2), { stdio: "inherit" }).on("error", fail);
  binary.on("exit", (status, signal) => (process.exitCode = signal ? 128 + constants.signals[signal] : (status ?? 1)));
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => binary.kill(signal));
  // A terminal sends Ctrl-C to the binary too, and a second one would cut its shutdown short.
  process.on("SIGINT", () => process.stdin.isTTY || binary.kill("SIGINT"));
} catch (error) {
  fail(error);
}
