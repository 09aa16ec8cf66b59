/** The environments on show: the one that the visitor arrives in, and its neighbours. */
import { Group, type Vector3 } from "three";
import type { Client } from "../client/client";
import type { Entity, Replica } from "../client/replica";
import { Signal } from "../client/signal";
import { Room } from "./room";

export class Rooms {
    readonly floors = new Group();
    /** Emitted before the replica's first frame. */
    readonly watched = new Signal<[Replica]>();
    /** A room came, changed or went, or an environment's replica became ready. */
    readonly changed = new Signal();

    private readonly replicas = new Map<string, Replica>();
    private readonly rooms = new Map<string, Room>();
    private entryName = "";

    constructor(private readonly client: Client) {}

    /** None until all that is in it has arrived. */
    get entry(): Room | undefined {
        const isReady = this.replicas.get(this.entryName)?.isReady;
        return isReady ? this.rooms.get(this.entryName) : undefined;
    }

    arriveIn(environment: string): void {
        this.entryName = environment;
        this.watchAround();
    }

    at(point: Vector3): Room | undefined {
        const covering = [...this.rooms.values()].filter((room) => room.covers(point));
        return covering.find((room) => room.box?.containsPoint(point)) ?? covering[0];
    }

    private watchAround(): void {
        const wanted = [this.entryName, ...(this.rooms.get(this.entryName)?.neighbours ?? [])];
        for (const name of this.replicas.keys()) {
            if (wanted.includes(name)) continue;
            this.replicas.delete(name);
            this.client.unwatch(name);
        }
        for (const name of wanted) if (!this.replicas.has(name)) this.watch(name);
    }

    private watch(name: string): void {
        const replica = this.client.watch(name);
        const build = (entity: Entity) => {
            if (entity.name === name)
                this.set(name, new Room(name, entity.parts.get("space") ?? {}));
        };
        replica.arrived.on(build);
        replica.changed.on(build);
        replica.removed.on((entity) => {
            if (entity.name !== name) return;
            const isReplaced = [...replica.entities.values()].some((other) => other.name === name);
            if (!isReplaced) this.set(name, undefined);
        });
        replica.ready.on(() => {
            this.changed.emit();
        });
        this.replicas.set(name, replica);
        this.watched.emit(replica);
    }

    private set(name: string, room: Room | undefined): void {
        this.rooms.get(name)?.dispose();
        this.rooms.delete(name);
        if (room) {
            this.rooms.set(name, room);
            this.floors.add(room.floor);
        }
        if (name === this.entryName) this.watchAround();
        this.changed.emit();
    }
}
