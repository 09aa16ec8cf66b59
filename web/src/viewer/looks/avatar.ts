/** A visitor: a head at their position, with a visor and a name tag, and a body that hangs upright. */
import {
    Euler,
    Group,
    LatheGeometry,
    Mesh,
    MeshStandardMaterial,
    Quaternion,
    SphereGeometry,
    SplineCurve,
    Vector2,
} from "three";
import type { Entity } from "../../client/replica";
import { Activity } from "../activity";
import { personOf, type Look } from "./look";
import { Tag } from "./tag";

const HEAD_RADIUS_M = 0.21;
/** Radius and height, from the tip that it hovers on up to the neck. */
const PROFILE = [
    [0, -1.3],
    [0.09, -1.24],
    [0.19, -0.9],
    [0.26, -0.52],
    [0.2, -0.31],
    [0, -0.24],
];

export class AvatarLook implements Look {
    readonly object = new Group();
    private readonly upright = new Group();
    private readonly skin = new MeshStandardMaterial({ roughness: 0.45 });
    private readonly tag = new Tag();

    constructor() {
        const profile = new SplineCurve(PROFILE.map(([x, y]) => new Vector2(x, y))).getPoints(24);
        const body = new Mesh(new LatheGeometry(profile, 24), this.skin);
        const head = new Mesh(new SphereGeometry(HEAD_RADIUS_M, 24, 16), this.skin);
        const visor = new Mesh(
            new SphereGeometry(1, 24, 12).scale(0.17, 0.1, 0.13).translate(0, 0.015, -0.11),
            new MeshStandardMaterial({ color: "#171b2b", roughness: 0.25 }),
        );
        body.castShadow = head.castShadow = true;
        this.tag.position.y = HEAD_RADIUS_M + 0.1;
        this.object.add(head, visor, this.upright.add(body, this.tag));
    }

    refresh(entity: Entity): void {
        const { label, color } = personOf(entity);
        this.skin.color.copy(color);
        this.tag.write(label, color);
    }

    /** Undoes the head's nod for the body. */
    step(): Activity {
        const head = this.object.getWorldQuaternion(new Quaternion());
        this.upright.rotation.set(0, new Euler().setFromQuaternion(head, "YXZ").y, 0);
        this.upright.quaternion.premultiply(head.invert());
        return Activity.Still;
    }
}
