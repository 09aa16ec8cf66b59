/** Every entity that has a place, from all the watched environments, as one scene graph. */
import { Color, Group, type Object3D, type Vector3 } from "three";
import type { Entity, Replica } from "../client/replica";
import { Signal } from "../client/signal";
import { greatest, type Activity, type Actor } from "./activity";
import { personOf, type Person } from "./looks/look";
import { Thing } from "./thing";

/**
 * A thing that changes environment leaves one stream and joins another, in either order. It waits
 * this long between the two.
 */
const CROSSING_MS = 400;
/** Avatars pass through each other, and one this near would fill the view. */
const TOO_NEAR_M = 0.6;
const STRANGER: Person = { label: "someone", color: new Color("#ffc46b") };

export class Things implements Actor {
    readonly object = new Group();
    /** A thing came, went, or changed in more than its pose. */
    readonly changed = new Signal();
    readonly moved = new Signal();
    readonly removed = new Signal<[Thing]>();

    private readonly replicas = new Map<string, Replica>();
    private readonly byId = new Map<bigint, Thing>();
    private readonly byName = new Map<string, Thing>();
    private readonly leaving = new Map<Thing, number>();
    /** Those whose parent has not come. They are not drawn. */
    private readonly orphans = new Set<Thing>();
    /** This visitor's avatars, now and on earlier links. */
    private readonly ownNames = new Set<string>();
    private pointedAt: Thing | undefined;

    constructor(private readonly eye: Vector3) {}

    follow(replica: Replica): void {
        this.replicas.set(replica.environment, replica);
        replica.arrived.on((entity) => {
            this.arrive(entity);
        });
        replica.changed.on((entity) => {
            const thing = this.byId.get(entity.id);
            if (thing?.entity === entity) this.refresh(thing);
        });
        replica.moved.on(() => {
            this.moved.emit();
        });
        replica.removed.on((entity) => {
            this.depart(entity);
        });
    }

    find(name: string): Thing | undefined {
        return this.byName.get(name);
    }

    /** The thing that a mesh belongs to. */
    owning(object: Object3D | null): Thing | undefined {
        if (!object) return undefined;
        return (object.userData as { thing?: Thing }).thing ?? this.owning(object.parent);
    }

    /** Other people's avatars. */
    visitors(): Thing[] {
        return [...this.byId.values()].filter(
            (thing) => thing.has("avatar") && !this.ownNames.has(thing.name),
        );
    }

    /** Who holds it, when that is somebody else. */
    holderOf({ holder }: Thing): Person | undefined {
        if (holder === "" || this.ownNames.has(holder)) return undefined;
        const avatar = this.find(holder);
        return avatar ? personOf(avatar.entity) : STRANGER;
    }

    /** The avatar of this name is the visitor's own, and is not drawn. */
    own(name: string): void {
        this.ownNames.add(name);
        const avatar = this.find(name);
        if (avatar) this.refresh(avatar);
    }

    pointAt(thing: Thing | undefined): void {
        const before = this.pointedAt;
        if (thing === before) return;
        this.pointedAt = thing;
        for (const each of [before, thing])
            if (each && this.byId.get(each.entity.id) === each) this.refresh(each);
    }

    step(elapsedS: number, timeS: number): Activity {
        const activities = [...this.byId.values()].map((thing) => thing.step(elapsedS, timeS));
        for (const thing of this.byId.values()) thing.object.visible = !this.isInTheWay(thing);
        return greatest(activities);
    }

    private isInTheWay(thing: Thing): boolean {
        if (this.ownNames.has(thing.name)) return true;
        return thing.has("avatar") && thing.worldPosition().distanceTo(this.eye) < TOO_NEAR_M;
    }

    private arrive(entity: Entity): void {
        const known = this.byId.get(entity.id);
        if (!entity.body) {
            if (known) this.remove(known);
            return;
        }
        const thing = known ?? new Thing(entity);
        thing.entity = entity;
        this.stay(thing);
        this.byId.set(entity.id, thing);
        this.byName.set(entity.name, thing);
        this.refresh(thing);
        for (const orphan of this.orphans) this.attach(orphan);
    }

    private depart(entity: Entity): void {
        const thing = this.byId.get(entity.id);
        if (thing?.entity !== entity) return;
        this.leaving.set(
            thing,
            setTimeout(() => {
                const replica = [...this.replicas.values()].find(({ entities }) =>
                    entities.has(entity.id),
                );
                const elsewhere = replica?.entities.get(entity.id);
                if (elsewhere) this.arrive(elsewhere);
                else this.remove(thing);
            }, CROSSING_MS),
        );
    }

    private stay(thing: Thing): void {
        clearTimeout(this.leaving.get(thing));
        this.leaving.delete(thing);
    }

    private remove(thing: Thing): void {
        this.stay(thing);
        this.orphans.delete(thing);
        this.byId.delete(thing.entity.id);
        if (this.find(thing.name) === thing) this.byName.delete(thing.name);
        thing.dispose();
        for (const object of [...thing.object.children]) {
            const child = this.owning(object);
            if (child) this.attach(child);
        }
        this.removed.emit(thing);
        this.changed.emit();
    }

    private refresh(thing: Thing): void {
        this.attach(thing);
        thing.refresh({ holder: this.holderOf(thing), isPointedAt: thing === this.pointedAt });
        this.changed.emit();
    }

    private attach(thing: Thing): void {
        const parentName = thing.entity.body?.parent ?? "";
        const parent = parentName === "" ? this.object : this.find(parentName)?.object;
        if (parent && !isWithin(parent, thing.object)) {
            // `attach` keeps it where it is seen, and it eases on from there.
            if (!thing.object.parent) parent.add(thing.object);
            else if (thing.object.parent !== parent) parent.attach(thing.object);
            this.orphans.delete(thing);
        } else {
            thing.object.removeFromParent();
            this.orphans.add(thing);
        }
    }
}

function isWithin(object: Object3D | null, ancestor: Object3D): boolean {
    return object !== null && (object === ancestor || isWithin(object.parent, ancestor));
}
