// Checks of the console's files that need no browser.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ESLint } from "eslint";
import { parse, stringify } from "../../../onceward-server/src/admin/console/assets/json.js";

const assets = join(import.meta.dirname, "../../../onceward-server/src/admin/console/assets");

// `eslint .` cannot reach outside this folder.
test("the modules pass eslint", async () => {
  const eslint = new ESLint({ cwd: assets, overrideConfigFile: join(import.meta.dirname, "eslint.config.mjs") });
  const formatter = await eslint.loadFormatter();
  assert.equal(await formatter.format(await eslint.lintFiles(".")), "");
});

test("the binary embeds every file", () => {
  const table = readFileSync(join(assets, "../mod.rs"), "utf8");
  assert.deepEqual(readdirSync(assets).filter((name) => name !== "index.html" && !table.includes(`"${name}"`)), []);
});

test("JSON is read and written with every digit", () => {
  const text = '{"id":-9223372036854775807,"price":1.10,"huge":1e999,"text":"a \\" 12345678901234567890","n":7}';
  assert.equal(stringify(parse(text)), text);
  assert.equal(parse(text).n, 7);
});
