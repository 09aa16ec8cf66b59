/** Somebody at a page in Chromium, with a real mouse and keyboard. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";
import { chromium, type Browser, type BrowserContextOptions, type Page } from "playwright-core";
import type { Vec3 } from "../../web/src/client/value";
import type { Sighting, Viewer } from "../../web/src/viewer/viewer";

declare const loka: Viewer;

export interface Spot {
    x: number;
    y: number;
}

const PATIENCE_MS = 40_000;

/** Tries `check` until it stops throwing. */
export async function eventually<Result>(check: () => Promise<Result>): Promise<Result> {
    for (const deadline = Date.now() + PATIENCE_MS; ; await pause(40)) {
        try {
            return await check();
        } catch (error) {
            if (Date.now() > deadline) throw error;
        }
    }
}

export function launch(): Promise<Browser> {
    return chromium.launch({
        executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
        args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"],
    });
}

export class Visitor {
    /** Exceptions, errors on the console (the CSP's among them), and requests to other sites. */
    readonly faults: string[] = [];

    private constructor(readonly page: Page) {}

    static async open(browser: Browser, link: string, device: BrowserContextOptions = {}) {
        const page = await browser.newPage({ viewport: { width: 640, height: 400 }, ...device });
        page.setDefaultTimeout(PATIENCE_MS);
        const visitor = new Visitor(page);
        page.on("pageerror", (error) => visitor.faults.push(error.stack ?? error.message));
        page.on("console", (message) => {
            if (message.type() === "error") visitor.faults.push(message.text());
        });
        page.on("request", (request) => {
            if (new URL(request.url()).host !== new URL(link).host)
                visitor.faults.push(request.url());
        });
        await page.goto(link);
        return visitor;
    }

    async enter(): Promise<this> {
        await this.page.locator("#door").waitFor({ state: "hidden" });
        return this;
    }

    /** Of their avatar. */
    async name(): Promise<string> {
        const name = await this.page.evaluate(() => loka.client.identity?.name);
        return name ?? assert.fail("not online");
    }

    async see(name: string): Promise<Sighting> {
        const sighting = await this.page.evaluate((wanted) => loka.see(wanted), name);
        return sighting ?? assert.fail(`${name} is not in the scene`);
    }

    /** The function that it gives says in how many frames since then the thing was missing. */
    async countAbsences(name: string): Promise<() => Promise<number>> {
        const tally = await this.page.evaluateHandle((wanted) => {
            const state = { absences: 0, isOver: false };
            const check = () => {
                if (!loka.see(wanted)) state.absences++;
                if (!state.isOver) requestAnimationFrame(check);
            };
            check();
            return state;
        }, name);
        return () => tally.evaluate((state) => Object.assign(state, { isOver: true }).absences);
    }

    async spotOf(position: Vec3): Promise<Spot> {
        const spot = await this.page.evaluate((point) => loka.project(point), position);
        return spot ?? assert.fail(`${position} is behind the camera`);
    }

    async spotOn(name: string): Promise<Spot> {
        return this.spotOf((await eventually(() => this.see(name))).position);
    }

    async press(name: string): Promise<void> {
        const { x, y } = await this.spotOn(name);
        await this.page.mouse.move(x, y);
        await this.page.mouse.down();
    }

    async dragTo(position: Vec3): Promise<void> {
        const { x, y } = await this.spotOf(position);
        await this.page.mouse.move(x, y, { steps: 4 });
    }

    /** What is on the screen around a spot, as red, green and blue for each pixel. */
    async pixels({ x, y }: Spot, reach = 1): Promise<number[][]> {
        const clip = { x: x - reach, y: y - reach, width: 2 * reach, height: 2 * reach };
        const png = await this.page.screenshot({ clip });
        const bytes = await this.page.evaluate(
            async (file) => {
                const image = await createImageBitmap(new Blob([new Uint8Array(file)]));
                const context = new OffscreenCanvas(image.width, image.height).getContext("2d", {
                    willReadFrequently: true,
                });
                context?.drawImage(image, 0, 0);
                return [...(context?.getImageData(0, 0, image.width, image.height).data ?? [])];
            },
            [...png],
        );
        return Array.from({ length: bytes.length / 4 }, (_, at) => bytes.slice(4 * at, 4 * at + 3));
    }

    async read(selector: string, pattern: RegExp | string): Promise<void> {
        await this.page.locator(selector, { hasText: pattern }).waitFor();
    }

    /** Lands in the build folder, for people to look at. */
    async photograph(name: string): Promise<void> {
        await this.page.screenshot({ path: `screenshots/${name}.png` });
    }

    async leave(): Promise<void> {
        await this.page.close();
        assert.deepEqual(this.faults, []);
    }
}
