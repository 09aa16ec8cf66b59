/** Watches how long frames take to draw, so that a machine with no graphics card stays usable. */

/** A graphics card works a frame or two behind, but not this far. */
const SLOW_FRAME_MS = 60;
/** Frames that can wait take no more than a quarter of a slow machine's time. */
const REST_PER_WORK = 3;

export class Pacer {
    private watched: { fence: WebGLSync; sinceMs: number } | undefined;
    private isSlow = false;
    private restUntilMs = 0;

    constructor(private readonly gl: WebGL2RenderingContext) {}

    /** While true, `poll` wants calling once a frame. */
    get isWatching(): boolean {
        return this.watched !== undefined;
    }

    /** A frame drawn now would queue behind a slow one, and the hand would lag. */
    get isBehind(): boolean {
        return this.isSlow && this.isWatching;
    }

    isRested(nowMs: number): boolean {
        return nowMs >= this.restUntilMs;
    }

    drew(nowMs: number): void {
        if (this.watched) return;
        const fence = this.gl.fenceSync(this.gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
        if (fence) this.watched = { fence, sinceMs: nowMs };
    }

    poll(nowMs: number): void {
        if (!this.watched) return;
        const { fence, sinceMs } = this.watched;
        const tookMs = nowMs - sinceMs;
        if (this.gl.getSyncParameter(fence, this.gl.SYNC_STATUS) === this.gl.UNSIGNALED) {
            this.isSlow ||= tookMs > SLOW_FRAME_MS;
            return;
        }
        this.isSlow = tookMs > SLOW_FRAME_MS;
        this.restUntilMs = this.isSlow ? nowMs + Math.min(REST_PER_WORK * tookMs, 1000) : 0;
        this.gl.deleteSync(fence);
        this.watched = undefined;
    }
}
