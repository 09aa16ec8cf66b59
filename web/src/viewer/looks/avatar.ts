/** A visitor, standing on their position: a body, a visor that shows where they face, and a tag. */
import {
    Group,
    LatheGeometry,
    Mesh,
    MeshStandardMaterial,
    SphereGeometry,
    SplineCurve,
    Vector2,
} from "three";
import type { Entity } from "../../client/replica";
import { personOf, type Look } from "./look";
import { Tag } from "./tag";

export const EYE_HEIGHT_M = 1.6;
const HEAD_RADIUS_M = 0.21;
/** Radius and height, from the tip that it hovers on up to the neck. */
const PROFILE = [
    [0, 0.2],
    [0.09, 0.27],
    [0.19, 0.66],
    [0.26, 1.08],
    [0.2, 1.29],
    [0, 1.36],
];

export class AvatarLook implements Look {
    readonly object = new Group();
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
        head.position.y = EYE_HEIGHT_M;
        this.tag.position.y = HEAD_RADIUS_M + 0.1;
        this.object.add(body, head.add(visor, this.tag));
    }

    refresh(entity: Entity): void {
        const { label, color } = personOf(entity);
        this.skin.color.copy(color);
        this.tag.write(label, color);
    }
}
