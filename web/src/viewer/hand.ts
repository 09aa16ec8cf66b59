/** Turns a pointer's ray into a place for what it holds, and shows the spot below that. */
import {
    BoxGeometry,
    Group,
    MathUtils,
    Mesh,
    MeshBasicMaterial,
    RingGeometry,
    Vector3,
    type Ray,
} from "three";
import type { Client } from "../client/client";
import { Signal } from "../client/signal";
import { Activity, type Actor } from "./activity";
import { Hold } from "./hold";
import { sizeOf } from "./looks/look";
import type { Rooms } from "./rooms";
import type { Thing } from "./thing";

const REACH_M = 20;
/** The sine of the flattest angle at which a pointer can still steer over a level plane. */
const STEEP_ENOUGH = 0.1;
const LIFT_MAX_M = 10;

interface Grip {
    hold: Hold;
    /** From the point that was taken to the thing's origin. Lifting adds to its height. */
    offset: Vector3;
    /** Where the pointer's ray puts the point that was taken. */
    reach(ray: Ray): Vector3;
}

export class Hand implements Actor {
    readonly plumbLine = new Group();
    readonly changed = new Signal();
    readonly refused = new Signal<[reason: string]>();

    private grip: Grip | undefined;

    constructor(
        private readonly client: Client,
        private readonly rooms: Rooms,
    ) {
        const material = new MeshBasicMaterial({
            color: "#22304f",
            transparent: true,
            opacity: 0.4,
        });
        const line = new BoxGeometry(0.012, 1, 0.012).translate(0, 0.5, 0);
        const ring = new RingGeometry(0.1, 0.14, 32).rotateX(-Math.PI / 2);
        this.plumbLine.add(new Mesh(line, material), new Mesh(ring, material));
        this.plumbLine.visible = false;
    }

    get held(): Thing | undefined {
        return this.grip?.hold.thing;
    }

    /** Takes `thing` at the `point` where `ray` meets it. */
    take(thing: Thing, point: Vector3, ray: Ray): void {
        const hold = new Hold(this.client, thing, {
            corrected: (reason) => {
                if (reason) this.refused.emit(reason);
                this.changed.emit();
            },
            lost: () => {
                this.abandon();
            },
        });
        const offset = thing.worldPosition().sub(point);
        const isBelow = ray.direction.y < -STEEP_ENOUGH;
        const reach = isBelow ? atHeight(point.y) : atDistance(point.distanceTo(ray.origin));
        this.grip = { hold, offset, reach };
        this.changed.emit();
    }

    aim(ray: Ray, liftM = 0): void {
        if (!this.grip) return;
        const { hold, offset } = this.grip;
        const point = this.grip.reach(ray);
        if (liftM !== 0) {
            // Lowering ends at the floor, or lifting again would first have to undo it.
            const restingY = this.floorUnder(hold.thing) + halfHeightOf(hold.thing);
            const lowest = Math.min(offset.y, restingY - point.y);
            offset.y = MathUtils.clamp(offset.y + liftM, lowest, LIFT_MAX_M);
        }
        hold.moveTo(point.add(offset));
    }

    release(): void {
        void this.grip?.hold.release();
        this.grip = undefined;
        this.changed.emit();
    }

    /** For when the link or the thing has gone. */
    abandon(): void {
        this.grip?.hold.abandon();
        this.grip = undefined;
        this.changed.emit();
    }

    step(): Activity {
        const { held, plumbLine } = this;
        plumbLine.visible = held !== undefined;
        if (held) {
            const position = held.worldPosition();
            const floorY = this.floorUnder(held) + 0.01;
            plumbLine.scale.y = Math.max(position.y - floorY, 0.01);
            plumbLine.position.copy(position).setY(floorY);
        }
        return Activity.Still;
    }

    private floorUnder(thing: Thing): number {
        return this.rooms.at(thing.worldPosition())?.floorY ?? 0;
    }
}

function halfHeightOf(thing: Thing): number {
    return (sizeOf(thing.entity).y * thing.object.scale.y) / 2;
}

/** What lies below the eye slides over a level plane. */
function atHeight(y: number): Grip["reach"] {
    return (ray) => {
        const distance = (y - ray.origin.y) / Math.min(ray.direction.y, -1e-6);
        return ray.at(MathUtils.clamp(distance, 0, REACH_M), new Vector3()).setY(y);
    };
}

/** What floats at eye level or above keeps its distance instead. */
function atDistance(distanceM: number): Grip["reach"] {
    return (ray) => ray.at(distanceM, new Vector3());
}
