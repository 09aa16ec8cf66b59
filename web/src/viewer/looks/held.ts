/** Says who holds a thing. Its shape draws the outline. */
import { Group, Vector3 } from "three";
import type { Entity } from "../../client/replica";
import { Activity } from "../activity";
import { discard, sizeOf, type Circumstances, type Look } from "./look";
import { Tag } from "./tag";

export class HeldLook implements Look {
    readonly object = new Group();
    private tag: Tag | undefined;
    private heightM = 0;

    refresh(entity: Entity, { holder }: Circumstances): void {
        if (holder) {
            this.object.add((this.tag ??= new Tag()));
            this.tag.write(`Held by ${holder.label}`, holder.color);
            const scale = new Vector3(...(entity.body?.scale ?? []));
            this.heightM = 0.7 * Math.max(...sizeOf(entity).multiply(scale));
        } else if (this.tag) {
            discard(this.tag);
            this.tag = undefined;
        }
    }

    /** Keeps the tag on top, however the thing is turned. */
    step(): Activity {
        if (!this.tag) return Activity.Still;
        const above = this.object.getWorldPosition(new Vector3());
        above.y += this.heightM;
        this.tag.position.copy(this.object.worldToLocal(above));
        return Activity.Still;
    }
}
