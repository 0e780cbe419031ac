// Follows docs/start-typescript.md as a reader would: in an empty folder, with the built packages and no Rust.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { BINARY, newDatabase } from "./support/database.mjs";
import { eventually, freePort, startProcess } from "./support/world.mjs";

const SDK = path.join(import.meta.dirname, "..");

test("the start works", async (t) => {
  const root = fs.mkdtempSync(path.join(tmpdir(), "onceward-start-"));
  const [dist, bin, cwd] = ["dist", "bin", "points"].map((name) => path.join(root, name));
  const database = await newDatabase({ migrated: false });
  // The other platforms' packages have not been built, and no registry is asked for them.
  const noPackages = http.createServer((request, response) => response.writeHead(404).end()).listen(0, "127.0.0.1");
  await once(noPackages, "listening");
  let app;
  t.after(async () => {
    noPackages.close();
    await app?.kill();
    await database.drop();
    // npm keeps a copy of each tarball that it has installed.
    const keys = fs.readdirSync(dist).map((name) => `pacote:tarball:file:${path.join(dist, name)}`);
    if (keys.length > 0) await promisify(execFile)("npm", ["cache", "clean", "--no-update-notifier", ...keys]);
    fs.rmSync(root, { recursive: true });
  });

  for (const folder of [dist, bin, cwd]) fs.mkdirSync(folder);
  for (const program of ["node", "npm", "npx", "sh", "curl"]) {
    fs.symlinkSync(String(execFileSync("sh", ["-c", `command -v ${program}`])).trim(), path.join(bin, program));
  }
  // npm copies and hashes a package several times, and most of a debug binary is its symbols.
  const binary = path.join(root, "onceward");
  execFileSync("strip", ["-o", binary, BINARY]);
  const quickly = { env: { ...process.env, ONCEWARD_GZIP_LEVEL: "0" } };
  await promisify(execFile)(process.execPath, [path.join(SDK, "scripts/package.mjs"), binary, dist], quickly);
  const env = {
    ...process.env,
    ...{ PATH: bin, DIST: dist, DATABASE_URL: database.url, ONCEWARD_TEST_BINARY: "" },
    ...{ npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false" },
    npm_config_prefer_offline: "true",
  };
  fs.writeFileSync(path.join(cwd, ".npmrc"), `@onceward:registry=http://127.0.0.1:${noPackages.address().port}\n`);

  const page = fs.readFileSync(path.join(SDK, "../../docs/start-typescript.md"), "utf8");
  const local = page.replaceAll(/\b3000\b/g, String(await freePort()));
  const typed = [];
  for (const [, language, block] of local.matchAll(/```(\w+)\n([^]*?)```/g)) {
    if (language === "ts") fs.writeFileSync(path.join(cwd, "app.ts"), block);
    if (language !== "sh") continue;
    for (const step of block.trim().split(/\n(?!# )/)) {
      const [line, ...expected] = step.split("\n# ");
      const check = (output) => expected.forEach((text) => assert.ok(output.includes(text), `${line}\n${output}`));
      const run = async () => check((await promisify(execFile)("sh", ["-c", line], { cwd, env })).stdout);
      if (line.endsWith(" &")) {
        app = await startProcess("sh", ["-c", `exec ${line.slice(0, -2)}`], { cwd, env, greets: expected[0] });
      } else {
        // A reader is slower than the worker.
        await (line.includes("effects show") ? eventually(run) : run());
      }
      typed.push(line);
    }
  }

  assert.ok(typed.includes("npx onceward demo --exit"));
  const effects = await database.effects("evt-1");
  assert.deepEqual(
    effects.map(({ state, attempts }) => [state, Number(attempts)]),
    [["succeeded", 1]],
  );
  assert.deepEqual(await app.kill("SIGTERM"), [0, null]);
  for (const name of ["onceward", `@onceward/binary-${process.platform}-${process.arch}`]) {
    assert.equal(JSON.parse(fs.readFileSync(path.join(cwd, "node_modules", name, "package.json"))).scripts, undefined);
  }
});
