/** One environment's shared state, kept up to date from a bridge's frames. */
import type {
    Body as WireBody,
    Entity as WireEntity,
    Frame,
} from "../../generated/loka/v1/stream_pb";
import { exactPoseAt, packedPoseAt } from "./pose";
import { Signal } from "./signal";
import { asMap, asVec3, unpack, type Pose, type Value, type ValueMap, type Vec3 } from "./value";

export interface Body {
    /** Within the parent. */
    pose: Pose;
    /** A name, or empty. */
    parent: string;
    scale: Vec3;
    size: Vec3;
}

export interface Entity {
    /** For life, whichever environment it is in. */
    readonly id: bigint;
    readonly name: string;
    readonly environment: string;
    /** Shared attributes, by component. */
    readonly parts: Map<string, ValueMap>;
    body?: Body;
}

export interface WorldEvent {
    source: string;
    event: string;
    value: Value;
    /** Seconds since 1970. */
    time: number;
}

export class Replica {
    readonly entities = new Map<bigint, Entity>();
    /** False until all that was there at the start has arrived. */
    isReady = false;

    /** It is new, or came whole again. */
    readonly arrived = new Signal<[Entity]>();
    /** Its parts or its body changed. */
    readonly changed = new Signal<[Entity]>();
    /** Only its pose changed. */
    readonly moved = new Signal<[Entity]>();
    readonly removed = new Signal<[Entity]>();
    readonly produced = new Signal<[WorldEvent]>();
    readonly ready = new Signal();

    /** Known before a reset and not sent since. They stay until `ready`, so that nothing blinks. */
    private doubted = new Set<bigint>();

    constructor(readonly environment: string) {}

    apply(frame: Frame): void {
        if (frame.reset) {
            this.isReady = false;
            this.doubted = new Set(this.entities.keys());
        }
        for (const { id } of frame.removed) this.remove(id);
        for (const entity of frame.entities) this.update(entity);

        const { moving, resting } = frame;
        if (moving) this.move(moving.ids, (row) => packedPoseAt(moving.packed, row));
        if (resting) this.move(resting.ids, (row) => exactPoseAt(resting.poses, row));

        for (const { source, event, value, time } of frame.events)
            this.produced.emit({ source, event, value: unpack(value), time });
        if (frame.ready) {
            for (const id of this.doubted) this.remove(id);
            this.isReady = true;
            this.ready.emit();
        }
    }

    clear(): void {
        this.isReady = false;
        for (const id of this.entities.keys()) this.remove(id);
    }

    private remove(id: bigint): void {
        const entity = this.entities.get(id);
        this.doubted.delete(id);
        this.entities.delete(id);
        if (entity) this.removed.emit(entity);
    }

    private update({ id, name, parts, body }: WireEntity): void {
        const isWhole = name !== "";
        if (isWhole) {
            this.doubted.delete(id);
            this.entities.set(id, { id, name, environment: this.environment, parts: new Map() });
        }
        const entity = this.entities.get(id);
        if (!entity) return;
        for (const part of parts) entity.parts.set(part.component, asMap(unpack(part.attributes)));
        if (body) entity.body = readBody(body);
        (isWhole ? this.arrived : this.changed).emit(entity);
    }

    private move(steps: readonly bigint[], poseAt: (row: number) => Pose): void {
        let id = 0n;
        for (const [row, step] of steps.entries()) {
            id = BigInt.asUintN(64, id + step);
            const entity = this.entities.get(id);
            if (!entity?.body) continue;
            entity.body.pose = poseAt(row);
            this.moved.emit(entity);
        }
    }
}

function readBody({ pose, parent, scale, size }: WireBody): Body {
    return {
        pose: exactPoseAt(pose, 0),
        parent,
        scale: asVec3(scale) ?? [1, 1, 1],
        size: asVec3(size) ?? [0, 0, 0],
    };
}
