/** One entity as this visitor sees it: its looks, and a pose that follows the server's smoothly. */
import { Group, Quaternion, Vector3 } from "three";
import type { Entity } from "../client/replica";
import { asText } from "../client/value";
import { Activity, easing, greatest, type Actor } from "./activity";
import { looks } from "./looks";
import { discard, type Circumstances, type Look } from "./looks/look";

/** About two of the server's ticks: long enough to hide them, too short to feel. */
const FOLLOW_S = 0.06;
const ARRIVED_M = 0.0005;
const ARRIVED_RADIANS = 0.002;

export class Thing implements Actor {
    /** Carries the pose, the looks and any children. */
    readonly object = new Group();
    /** While there is one, it sets the position and the server's is not followed. */
    steerer: Actor | undefined;

    private readonly looks = new Map<string, Look>();

    constructor(public entity: Entity) {
        this.object.userData = { thing: this };
        this.follow(1);
    }

    get name(): string {
        return this.entity.name;
    }

    /** The name of the visitor who holds it, or empty. */
    get holder(): string {
        return asText(this.entity.parts.get("grabbable")?.holder);
    }

    has(component: string): boolean {
        return this.entity.parts.has(component);
    }

    /** Where it is drawn now. */
    worldPosition(): Vector3 {
        return this.object.getWorldPosition(new Vector3());
    }

    refresh(circumstances: Circumstances): void {
        this.object.scale.set(...(this.entity.body?.scale ?? [1, 1, 1]));
        for (const [component, Kind] of looks) {
            let look = this.looks.get(component);
            if (this.has(component)) {
                if (!look) this.object.add((look = new Kind()).object);
                this.looks.set(component, look);
                look.refresh(this.entity, circumstances);
            } else if (look) {
                discard(look.object);
                this.looks.delete(component);
            }
        }
    }

    step(elapsedS: number, timeS: number): Activity {
        const activities = [this.follow(easing(elapsedS, FOLLOW_S))];
        if (this.steerer) activities.push(this.steerer.step(elapsedS, timeS));
        for (const look of this.looks.values())
            if (look.step) activities.push(look.step(elapsedS, timeS));
        return greatest(activities);
    }

    dispose(): void {
        for (const look of this.looks.values()) discard(look.object);
        this.object.removeFromParent();
    }

    /** Goes that part of the way to the server's pose, and ends exactly on it. */
    private follow(part: number): Activity {
        const { position, quaternion } = this.object;
        const { pose } = this.entity.body ?? {};
        if (!pose) return Activity.Still;
        const place = this.steerer ? position.clone() : new Vector3(...pose.position);
        const turn = new Quaternion(...pose.rotation).normalize();
        if (position.equals(place) && quaternion.equals(turn)) return Activity.Still;

        if (position.lerp(place, part).distanceTo(place) < ARRIVED_M) position.copy(place);
        if (quaternion.slerp(turn, part).angleTo(turn) < ARRIVED_RADIANS) quaternion.copy(turn);
        return Activity.Moving;
    }
}
