/** How one component of an entity appears. */
import { Color, Mesh, Vector3, type Material, type Object3D } from "three";
import type { Entity } from "../../client/replica";
import { asText, asVec3 } from "../../client/value";
import type { Activity } from "../activity";

export interface Person {
    label: string;
    color: Color;
}

/** What a look needs to know beyond its entity. */
export interface Circumstances {
    /** Who holds it, when that is somebody else. */
    holder: Person | undefined;
    /** It is under this visitor's pointer, or in their hand. */
    isPointedAt: boolean;
}

export interface Look {
    /** In the entity's own coordinates. */
    readonly object: Object3D;
    /** Called at first and after every change but one of pose. */
    refresh(entity: Entity, circumstances: Circumstances): void;
    step?(elapsedS: number, timeS: number): Activity;
}

/** Before scaling. */
export function sizeOf(entity: Entity): Vector3 {
    const size = asVec3(entity.parts.get("shape")?.size) ?? entity.body?.size ?? [0, 0, 0];
    return new Vector3(...size);
}

export function personOf(entity: Entity): Person {
    const { label, color } = entity.parts.get("avatar") ?? {};
    return { label: asText(label, entity.name), color: new Color(asText(color, "#7c8cff")) };
}

/** Takes `object` out of the scene and frees what it and its children hold on the graphics card. */
export function discard(object: Object3D): void {
    object.removeFromParent();
    // One by one, since a tag leaves the page only when it is itself removed.
    for (const child of [...object.children]) discard(child);
    if (!(object instanceof Mesh)) return;
    (object as Mesh).geometry.dispose();
    (object.material as Material).dispose();
}
