/** Sends the latest of a changing value, no faster than the server ticks or the link answers. */

const INTERVAL_MS = 1000 / 30;
/** Enough for 30 a second over a round trip of a quarter of a second. */
const IN_FLIGHT_MAX = 8;

export class Sampler {
    private isDirty = false;
    private isResting = false;
    private inFlight = 0;

    /** `send` reads the value itself, and deals with its own errors. */
    constructor(private readonly send: () => Promise<void>) {}

    /** The value has changed. The last change is always sent, and a lone one at once. */
    touch(): void {
        this.isDirty = true;
        this.pump();
    }

    /** Forgets a change that has not been sent. */
    cancel(): void {
        this.isDirty = false;
    }

    private pump(): void {
        if (!this.isDirty || this.isResting || this.inFlight >= IN_FLIGHT_MAX) return;
        this.isDirty = false;
        this.isResting = true;
        this.inFlight++;
        setTimeout(() => {
            this.isResting = false;
            this.pump();
        }, INTERVAL_MS);
        void this.send().finally(() => {
            this.inFlight--;
            this.pump();
        });
    }
}
