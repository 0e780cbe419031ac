import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { describe, OncewardError } from "../errors.js";

const COMMAND_TIMEOUT_MS = 180_000;

/** The binary in this platform's package, which is one of the library's optional dependencies. */
export function bundledBinary(): string {
  const name = `@onceward/binary-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/onceward`);
  } catch {
    throw new OncewardError(`The package ${name} is not installed. Install it, or set \`binary\` to an onceward.`);
  }
}

/** The binary's config. Its text only names variables, so it holds no secret, and no value needs escaping. */
export class Config {
  private readonly lines: string[] = [];
  private readonly variables: Record<string, string> = {};

  constructor(databaseUrl: string) {
    this.set({ database: databaseUrl });
  }

  line(text: string): this {
    this.lines.push(text);
    return this;
  }

  set(settings: Record<string, string | undefined>): this {
    for (const [name, value] of Object.entries(settings)) {
      if (value === undefined) continue;
      // Node's own complaint about such a variable would quote it.
      if (value.includes("\0")) throw new TypeError(`The setting ${name} has a NUL character.`);
      const variable = `ONCEWARD_SETTING_${this.lines.length}`;
      this.variables[variable] = value;
      this.line(`${name} = "\${${variable}}"`);
    }
    return this;
  }

  /** The file exists only until `launch` has ended, since a process that is killed could not remove it later. */
  async using<T>(launch: (options: string[], env: NodeJS.ProcessEnv) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(join(tmpdir(), "onceward-"));
    try {
      const file = join(folder, "onceward.toml");
      await writeFile(file, this.lines.join("\n"));
      // pg ignores PGHOSTADDR, so it could send the binary to another database.
      return await launch(["--config", file], { ...process.env, PGHOSTADDR: undefined, ...this.variables });
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

export async function runCommand(binary: string, command: string[], config: Config): Promise<void> {
  try {
    await config.using((options, env) =>
      promisify(execFile)(binary, [...options, ...command], { env, timeout: COMMAND_TIMEOUT_MS }),
    );
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.trim() || describe(error);
    throw new OncewardError(`\`onceward ${command.join(" ")}\` failed. ${complaint}`);
  }
}
