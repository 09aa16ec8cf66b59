/** The visitor's own body: it carries the camera, and their avatar follows. */
import { MathUtils, Plane, Vector3, type Camera } from "three";
import type { Client } from "../client/client";
import { Sampler } from "../client/sampler";
import { asVec3 } from "../client/value";
import { Activity, easing, greatest, type Actor } from "./activity";
import type { Room } from "./room";
import type { Rooms } from "./rooms";

const SPEED_M_S = 3.6;
const TURN_RADIANS_S = 1.9;
const INERTIA_S = 0.06;
const CAMERA_FOLLOW_S = 0.05;
const STANDING_M_S = 0.05;
const ARRIVED_M = 0.15;
const SAME_M = 0.001;
/** How much longer than a clear way would take to go on trying a blocked one. */
const PATIENCE_S = 1.5;
const PITCH_MAX = 1.4;
const FIRST_PITCH = -0.14;
/** Visitors arrive a little apart, or each would start inside another's head. */
const SPREAD_M = 1.6;
const UP = new Vector3(0, 1, 0);

export class Walker implements Actor {
    /** From the keys, each -1 to 1. */
    intent = { right: 0, forward: 0, turn: 0 };

    /** Of the avatar, which is at its eyes. The camera follows it closely. */
    private readonly position = new Vector3();
    private readonly velocity = new Vector3();
    private goal: { point: Vector3; leftS: number } | undefined;
    /** All that the server has pushed us by, so that moves in flight are not corrected twice. */
    private readonly pushed = new Vector3();
    /** What stopped the last move. The avatar keeps trying it, but the view must not judder. */
    private wall: Plane | undefined;
    private readonly sampler = new Sampler(() => this.sample());
    private hasArrived = false;

    /** `corrected` is called when the server moves us. */
    constructor(
        private readonly client: Client,
        private readonly camera: Camera,
        private readonly rooms: Rooms,
        private readonly corrected: () => void,
    ) {
        camera.rotation.order = "YXZ";
    }

    /** Stands at the room's spawn, facing its middle. A new avatar tries to go where the old was. */
    arrive(room: Room): void {
        if (!this.hasArrived) {
            const ahead = room.box?.getCenter(new Vector3()).sub(room.spawn).setY(0);
            const heading = ahead && ahead.length() > 1 ? Math.atan2(-ahead.x, -ahead.z) : 0;
            this.camera.rotation.set(FIRST_PITCH, heading, 0);
            this.position.copy(room.spawn);
            this.shift(this.turned(new Vector3(MathUtils.randFloatSpread(SPREAD_M), 0, 0)));
            this.carryCamera(1);
            this.hasArrived = true;
        }
        this.sampler.touch();
    }

    look(leftRadians: number, upRadians: number): void {
        const { rotation } = this.camera;
        rotation.y += leftRadians;
        rotation.x = MathUtils.clamp(rotation.x + upRadians, -PITCH_MAX, PITCH_MAX);
        this.sampler.touch();
    }

    walkTo(point: Vector3): void {
        const leftS = point.distanceTo(this.position) / SPEED_M_S + PATIENCE_S;
        this.goal = { point: point.clone(), leftS };
    }

    /** Forwards, or backwards when negative. */
    stride(distanceM: number): void {
        this.walkTo(
            this.turned(new Vector3(0, 0, -distanceM)).add(this.goal?.point ?? this.position),
        );
    }

    step(elapsedS: number): Activity {
        const { turn } = this.intent;
        if (turn !== 0) this.look(turn * TURN_RADIANS_S * elapsedS, 0);
        return greatest([
            turn === 0 ? Activity.Still : Activity.Moving,
            this.walk(elapsedS),
            this.carryCamera(easing(elapsedS, CAMERA_FOLLOW_S)),
        ]);
    }

    private turned(vector: Vector3): Vector3 {
        return vector.applyAxisAngle(UP, this.camera.rotation.y);
    }

    private walk(elapsedS: number): Activity {
        const wanted = this.wantedVelocity(elapsedS);
        this.velocity.lerp(wanted, easing(elapsedS, INERTIA_S));
        if (wanted.lengthSq() === 0 && this.velocity.length() < STANDING_M_S) return Activity.Still;
        this.shift(this.velocity.clone().multiplyScalar(elapsedS));
        this.sampler.touch();
        return Activity.Moving;
    }

    private wantedVelocity(elapsedS: number): Vector3 {
        const keys = new Vector3(this.intent.right, 0, -this.intent.forward);
        if (this.goal && keys.lengthSq() === 0) {
            const way = this.goal.point.clone().sub(this.position).setY(0);
            this.goal.leftS -= elapsedS;
            if (this.goal.leftS > 0 && way.length() > ARRIVED_M)
                return way.multiplyScalar(4).clampLength(0, SPEED_M_S);
        }
        this.goal = undefined;
        return this.turned(keys).setLength(SPEED_M_S);
    }

    /** One axis at a time, which slides along the edge of the world. */
    private shift(step: Vector3): void {
        for (const part of [new Vector3(step.x, 0, 0), new Vector3(0, 0, step.z)]) {
            const next = part.add(this.position);
            if (this.rooms.at(next) ?? !this.rooms.at(this.position)) this.position.copy(next);
        }
    }

    private carryCamera(part: number): Activity {
        const eye = this.position.clone();
        if (this.wall && this.wall.distanceToPoint(eye) < 0)
            this.wall.projectPoint(this.position, eye);
        const { position } = this.camera;
        if (position.equals(eye)) return Activity.Still;
        if (position.lerp(eye, part).distanceTo(eye) < SAME_M) position.copy(eye);
        return Activity.Moving;
    }

    private async sample(): Promise<void> {
        const name = this.client.identity?.name;
        if (!name || !this.hasArrived) return;
        const asked = this.position.clone();
        const pushedBefore = this.pushed.clone();
        const rotation = this.camera.quaternion.toArray();
        const move = this.client.stream(name, "move", asked.toArray(), rotation);
        // The next sample makes up for one that fails.
        const position = asVec3(await move.catch(() => null));
        if (!position) return;

        const given = new Vector3(...position);
        const push = given.clone().sub(asked);
        if (push.length() < SAME_M) {
            const isAtWall = this.wall && Math.abs(this.wall.distanceToPoint(given)) < SAME_M;
            if (!isAtWall) this.wall = undefined;
            return;
        }
        this.wall = new Plane().setFromNormalAndCoplanarPoint(push.clone().normalize(), given);
        push.sub(this.pushed).add(pushedBefore);
        this.pushed.add(push);
        this.position.add(push);
        this.corrected();
    }
}
