/** A real cluster in a folder of its own, run through the `loka` command. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

function setting(name: string): string {
    return process.env[name] ?? assert.fail(`${name} is not set; run this through ctest`);
}

function linkIn(output: string): string {
    return /https?:\/\/\S+#token=\S+/.exec(output)?.[0] ?? assert.fail(`no link in: ${output}`);
}

export class Cluster {
    private readonly data = mkdtempSync(join(tmpdir(), "loka-"));

    /** Gives the link that it prints. */
    async up(world: string, port = "0"): Promise<string> {
        const path = join(setting("LOKA_SOURCE"), world);
        return linkIn(await this.loka("up", path, "--detach", "--port", port));
    }

    async link(role: string, name: string): Promise<string> {
        return linkIn(await this.loka("token", role, "--name", name));
    }

    async get<Value>(name: string, attribute: string): Promise<Value> {
        return JSON.parse(await this.loka("get", name, attribute));
    }

    async create(environment: string, name: string, components: object): Promise<void> {
        await this.loka("call", environment, "create", JSON.stringify({ name, components }));
    }

    async loka(...words: string[]): Promise<string> {
        const env = { ...process.env, LOKA_DATA: this.data, LOKA_CLUSTER: undefined };
        return (await promisify(execFile)(setting("LOKA_PROGRAM"), words, { env })).stdout;
    }

    async destroy(): Promise<void> {
        await this.loka("down");
        rmSync(this.data, { recursive: true });
    }
}
