/** A solid of one colour, which chars, glows while it burns, and is outlined while it is held. */
import {
    BackSide,
    Color,
    ConeGeometry,
    CylinderGeometry,
    Mesh,
    MeshBasicMaterial,
    MeshStandardMaterial,
    SphereGeometry,
    Vector3,
    type BufferGeometry,
} from "three";
import { RoundedBoxGeometry } from "three/addons/geometries/RoundedBoxGeometry.js";
import type { Entity } from "../../client/replica";
import { asNumber, asText } from "../../client/value";
import { sizeOf, type Circumstances, type Look } from "./look";

const CHARCOAL = new Color("#1d1816");
const EMBER = new Color("#ff4a0a");
const WHITE = new Color("white");
const OUTLINE_M = 0.02;
const THINNEST = new Vector3().setScalar(0.001);

export class ShapeLook implements Look {
    private readonly material = new MeshStandardMaterial();
    readonly object = new Mesh<BufferGeometry>(undefined, this.material);
    private readonly outline = new Mesh(
        this.object.geometry,
        new MeshBasicMaterial({ side: BackSide, toneMapped: false }),
    );
    /** The kind and size that the geometry was made for. */
    private form = "";

    constructor() {
        this.object.receiveShadow = true;
        this.object.add(this.outline);
    }

    refresh(entity: Entity, { holder, isPointedAt }: Circumstances): void {
        this.reshape(asText(entity.parts.get("shape")?.kind), sizeOf(entity).max(THINNEST));
        this.paint(entity);
        this.outline.visible = holder !== undefined || isPointedAt;
        this.outline.material.color.copy(holder?.color ?? WHITE);
    }

    private reshape(kind: string, size: Vector3): void {
        const form = [kind, ...size].join();
        if (form === this.form) return;
        this.form = form;
        this.object.geometry.dispose();
        this.object.geometry = this.outline.geometry = geometryOf(kind, size);
        this.outline.scale
            .copy(size)
            .addScalar(2 * OUTLINE_M)
            .divide(size);
    }

    private paint({ parts }: Entity): void {
        const { material } = this;
        const charred = asNumber(parts.get("flammable")?.charred, 0);
        material.color.set("silver").setStyle(asText(parts.get("shape")?.color, "silver"));
        // The eye sees a little soot as none, so the first of it counts for more.
        material.color.lerp(CHARCOAL, 1 - (1 - charred) ** 3);
        material.roughness = 0.5 + 0.5 * charred;
        material.emissive.copy(EMBER).multiplyScalar(0.1 * asNumber(parts.get("fire")?.heat, 0));

        material.opacity = asNumber(parts.get("shape")?.opacity, 1);
        const isClear = material.opacity < 1;
        material.needsUpdate = isClear !== material.transparent;
        material.transparent = isClear;
        material.depthWrite = !isClear;
        this.object.castShadow = material.opacity > 0.6;
    }
}

function geometryOf(kind: string, { x, y, z }: Vector3): BufferGeometry {
    switch (kind) {
        case "sphere":
            return new SphereGeometry(0.5, 32, 18).scale(x, y, z);
        case "cylinder":
            return new CylinderGeometry(0.5, 0.5, 1, 40).scale(x, y, z);
        case "cone":
            return new ConeGeometry(0.5, 1, 40).scale(x, y, z);
        default:
            // Edges that are a little round catch the light.
            return new RoundedBoxGeometry(x, y, z, 1, Math.min(0.03, Math.min(x, y, z) / 8));
    }
}
