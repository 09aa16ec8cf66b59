/** Flames, smoke and sparks, which grow with the fire's heat and the size of what burns. */
import { Box3, Vector3 } from "three";
import type { Entity } from "../../client/replica";
import { asNumber } from "../../client/value";
import { Activity, easing } from "../activity";
import { particles } from "../particles";
import { sizeOf, type Look } from "./look";

const motion = /* glsl */ `
    bool isSmoke = rank < 0.12, isSpark = rank > 0.88;
    float age = fract(time * (isSmoke ? 0.3 : 0.8) * (0.8 + 0.5 * seed.w) + seed.z * 7.0);
    float vigour = 0.65 + 0.35 * heat;
    float girth = clamp(sqrt(width * depth), 0.25, 1.2);
    vec3 root = vec3(width, 0.0, depth) * (vec3(seed.x, 0.0, seed.y) - 0.5);
    vec3 sway = vec3(sin(time * 3.0 + seed.x * 40.0), 0.0, cos(time * 2.3 + seed.y * 40.0));
    float glow = smoothstep(0.0, 0.15, age) * (1.0 - smoothstep(0.6, 1.0, age));
    float top = height / 2.0;

    if (isSmoke) {
        offset = 0.4 * root + 0.1 * age * sway + vec3(0.0, top + girth * (1.0 + 2.4 * age), 0.0);
        size = vec2(girth * (0.4 + 0.5 * age));
        tint = vec4(0.25, 0.23, 0.24, 0.12 * glow * (1.0 - age) * vigour);
    } else if (isSpark) {
        offset = root + 0.2 * age * sway + vec3(0.0, top + 3.0 * girth * age * vigour, 0.0);
        size = vec2(0.02, 0.035);
        tint = vec4(1.0, 0.75, 0.25, glow);
    } else {
        // Tall red tongues are drawn first, and the short yellow heart over them.
        float core = smoothstep(0.12, 0.88, rank);
        float rise = girth * vigour * mix(1.9, 0.9, core) * age;
        offset = root * (1.3 - 1.0 * age) + 0.05 * age * sway;
        offset.y = top - min(height, girth) * 0.65 * fract(seed.z * 13.0) + rise;
        size = girth * vigour * vec2(0.36, 0.72) * (1.0 - 0.65 * age) * mix(1.15, 0.8, core);
        vec3 young = mix(vec3(1.0, 0.42, 0.06), vec3(1.0, 0.95, 0.55), core);
        vec3 old = mix(vec3(0.9, 0.16, 0.05), vec3(1.0, 0.6, 0.1), core);
        tint = vec4(mix(young, old, age), 0.85 * glow);
    }`;

const sprite = /* glsl */ `
    float taper = 1.0 - 0.6 * smoothstep(-0.5, 1.0, spot.y);
    cover = 1.0 - smoothstep(0.45, 1.0, length(vec2(spot.x / taper, spot.y)));`;

export class FireLook implements Look {
    private readonly uniforms = {
        time: { value: 0 },
        heat: { value: 0 },
        width: { value: 0 },
        height: { value: 0 },
        depth: { value: 0 },
    };
    readonly object = particles({ count: 80, uniforms: this.uniforms, motion, sprite });
    private readonly box = new Box3();
    private heat = 0;

    refresh(entity: Entity): void {
        this.heat = asNumber(entity.parts.get("fire")?.heat, 1);
        this.box.setFromCenterAndSize(new Vector3(), sizeOf(entity));
    }

    step(elapsedS: number, timeS: number): Activity {
        const { time, heat, width, height, depth } = this.uniforms;
        // A shader's floats are too coarse for a page that has been open for days.
        time.value = timeS % 3600;
        heat.value += (this.heat - heat.value) * easing(elapsedS, 0.3);

        this.object.updateWorldMatrix(true, false);
        const extent = this.box
            .clone()
            .applyMatrix4(this.object.matrixWorld)
            .getSize(new Vector3());
        [width.value, height.value, depth.value] = extent.toArray();
        return Activity.Ambient;
    }
}
