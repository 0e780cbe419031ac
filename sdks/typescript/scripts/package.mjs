// Packs the compiled library and a built binary. Usage: package.mjs BINARY OUTPUT_FOLDER [THIRD_PARTY_NOTICES]

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];
const SDK = path.join(import.meta.dirname, "..");
const REPOSITORY = path.join(SDK, "../..");
const LICENCES = Object.fromEntries(
  ["LICENSE-APACHE", "LICENSE-MIT"].map((name) => [name, path.join(REPOSITORY, name)]),
);

// `npm pack` always takes the slowest level, at which a debug binary costs the tests half a minute.
const GZIP_LEVEL = Number(process.env.ONCEWARD_GZIP_LEVEL ?? 9);

const [binary = "", output = "", notices] = process.argv.slice(2);
const manifest = JSON.parse(fs.readFileSync(path.join(SDK, "package.json"), "utf8"));
const { version, license } = manifest;

/**
 * @param {{ name: string } & Record<string, unknown>} contents the package's package.json
 * @param {Record<string, string>} files the source of each of its other files and folders
 */
async function pack(contents, files) {
  const stage = fs.mkdtempSync(path.join(tmpdir(), "onceward-package-"));
  try {
    const folder = path.join(stage, "package");
    for (const [name, source] of Object.entries({ ...files, ...LICENCES })) {
      const filter = (/** @type {string} */ file) => !path.basename(file).startsWith(".");
      fs.cpSync(source, path.join(folder, name), { recursive: true, dereference: true, filter });
    }
    fs.writeFileSync(path.join(folder, "package.json"), `${JSON.stringify(contents, null, 2)}\n`);
    execFileSync("chmod", ["-R", "u=rwX,go=rX", folder]);
    execFileSync("tar", ["-cf", "package.tar", "--owner=0", "--group=0", "--numeric-owner", "package"], { cwd: stage });

    const tarball = path.resolve(output, `${contents.name.replace("@", "").replace("/", "-")}-${version}.tgz`);
    const archive = fs.createReadStream(path.join(stage, "package.tar"));
    await pipeline(archive, createGzip({ level: GZIP_LEVEL }), fs.createWriteStream(tarball));
    console.log(tarball);
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

const built = execFileSync(path.resolve(binary), ["--version"], { encoding: "utf8" }).trim();
if (built !== `onceward ${version}`) throw new Error(`The binary is ${built}, but the library is ${version}.`);
fs.mkdirSync(output, { recursive: true });

// They are added here, because `npm ci` in the checkout would need them to be published.
const optionalDependencies = Object.fromEntries(PLATFORMS.map((name) => [`@onceward/binary-${name}`, version]));
await pack(
  { ...manifest, devDependencies: undefined, prettier: undefined, optionalDependencies },
  { dist: path.join(SDK, "dist") },
);

const { platform, arch } = process;
await pack(
  {
    name: `@onceward/binary-${platform}-${arch}`,
    version,
    description: `The onceward binary for ${platform} on ${arch}`,
    license,
    os: [platform],
    cpu: [arch],
    libc: platform === "linux" ? ["glibc"] : undefined,
    preferUnplugged: true,
  },
  { onceward: binary, ...(notices && { "THIRD-PARTY-NOTICES": notices }) },
);
