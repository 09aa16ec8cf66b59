/** One thing held, from `grab` to `release`. It moves here at once, and the server hears after. */
import { Vector3 } from "three";
import type { Client } from "../client/client";
import { Sampler } from "../client/sampler";
import { isPassing, LokaError, reasonOf } from "../client/status";
import { asVec3 } from "../client/value";
import { Activity, easing, type Actor } from "./activity";
import type { Thing } from "./thing";

/** A hold lapses after three seconds of silence. */
const RENEW_EVERY_MS = 1000;
const CORRECTION_S = 0.07;
const SAME_M = 0.001;
/** An answer can outrun the frame that shows its effect by a tick or two. */
const SETTLE_MS = 100;

export interface HoldHandlers {
    /** The server had the last word on where the thing is, or on who has it. */
    corrected(reason?: string): void;
    /** It is no longer in the hand, though the visitor did not let go. */
    lost(): void;
}

export class Hold implements Actor {
    /** Where the hand wants it, within its parent. */
    private readonly wanted: Vector3;
    /** Where the server keeps it instead, for as long as it does. */
    private stoppedAt: Vector3 | undefined;
    /** From where it should be drawn to where it is, shrinking, so that a correction is no jump. */
    private readonly slack = new Vector3();
    private readonly sampler = new Sampler(() => this.sample());
    private readonly renewal: number;
    private hasMoved = false;
    private isOver = false;

    constructor(
        private readonly client: Client,
        readonly thing: Thing,
        private readonly handlers: HoldHandlers,
    ) {
        this.wanted = thing.object.position.clone();
        thing.steerer = this;
        this.renewal = setInterval(() => {
            void this.grab();
            // What stopped it may have gone.
            if (this.stoppedAt) this.sampler.touch();
        }, RENEW_EVERY_MS);
        void this.grab();
    }

    moveTo(worldPosition: Vector3): void {
        const position = this.thing.object.parent?.worldToLocal(worldPosition.clone());
        if (!position || position.equals(this.wanted)) return;
        this.wanted.copy(position);
        this.hasMoved = true;
        this.place();
        this.sampler.touch();
    }

    step(elapsedS: number): Activity {
        if (this.slack.lengthSq() === 0) return Activity.Still;
        this.slack.multiplyScalar(1 - easing(elapsedS, CORRECTION_S));
        if (this.slack.length() < SAME_M) this.slack.setScalar(0);
        this.place();
        return Activity.Moving;
    }

    /** The last `move` is an ordinary call, so that where the thing was put down is stored. */
    async release(): Promise<void> {
        this.end();
        const { client, thing } = this;
        const outcomes = await Promise.allSettled([
            this.hasMoved && client.call(thing.name, "move", this.wanted.toArray()),
            client.call(thing.name, "release"),
        ]);
        await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
        this.stopSteering();
        const failure = outcomes.find((outcome) => outcome.status === "rejected");
        this.handlers.corrected(failure && this.hasMoved ? reasonOf(failure.reason) : undefined);
    }

    /** For when there is nobody left to tell. */
    abandon(): void {
        this.end();
        this.stopSteering();
    }

    private end(): void {
        this.isOver = true;
        this.sampler.cancel();
        clearInterval(this.renewal);
    }

    private stopSteering(): void {
        if (this.thing.steerer === this) this.thing.steerer = undefined;
    }

    private async grab(): Promise<void> {
        try {
            await this.client.stream(this.thing.name, "grab");
        } catch (error) {
            if (!isPassing(error)) this.lose(error);
        }
    }

    private async sample(): Promise<void> {
        const asked = this.wanted.clone();
        try {
            const result = await this.client.stream(this.thing.name, "move", asked.toArray());
            const given = new Vector3(...(asVec3(result) ?? asked.toArray()));
            this.correct(given.distanceTo(asked) > SAME_M ? given : undefined);
        } catch (error) {
            if (error instanceof LokaError && error.status === "refused")
                this.correct(
                    new Vector3(...(this.thing.entity.body?.pose.position ?? [])),
                    error.message,
                );
            else if (!isPassing(error)) this.lose(error);
        }
    }

    private correct(stoppedAt: Vector3 | undefined, reason?: string): void {
        if (this.isOver || stoppedAt === this.stoppedAt) return;
        this.slack.add(this.stoppedAt ?? this.wanted).sub(stoppedAt ?? this.wanted);
        this.stoppedAt = stoppedAt;
        this.handlers.corrected(reason);
    }

    private lose(error: unknown): void {
        if (this.isOver) return;
        this.abandon();
        this.handlers.lost();
        this.handlers.corrected(reasonOf(error));
    }

    private place(): void {
        this.thing.object.position.addVectors(this.stoppedAt ?? this.wanted, this.slack);
    }
}
