/** The burst of stars where a `Sparkled` event says that something has appeared. */
import { Group, type Mesh } from "three";
import type { WorldEvent } from "../client/replica";
import { asMap, asVec3 } from "../client/value";
import { Activity, type Actor } from "./activity";
import { discard } from "./looks/look";
import { particles } from "./particles";

const LIFE_S = 1.6;
/** A script may create a thousand things at once. The rest appear without ceremony. */
const BURSTS_MAX = 16;

const motion = /* glsl */ `
    float y = 2.0 * seed.x - 1.0, turn = 6.2832 * seed.y;
    vec3 way = vec3(sqrt(1.0 - y * y) * cos(turn), y, sqrt(1.0 - y * y) * sin(turn));
    offset = way * (0.5 + 0.7 * seed.z) * (1.0 - 0.8 * exp(-5.0 * age));
    offset.y += 0.35 * age;
    size = vec2((0.07 + 0.11 * seed.w) * (0.75 + 0.25 * sin(30.0 * age + 40.0 * rank)));
    tint = vec4(mix(vec3(1.0, 0.72, 0.15), vec3(1.0, 1.0, 0.9), rank), 1.0 - age * age);`;

const sprite = /* glsl */ `cover = 1.0 - smoothstep(0.8, 1.0, sqrt(abs(spot.x)) + sqrt(abs(spot.y)));`;

export class Sparkles implements Actor {
    readonly object = new Group();
    private readonly bursts = new Map<Mesh, { value: number }>();

    /** True when the event starts a burst. */
    hear({ event, value }: WorldEvent): boolean {
        const position = asVec3(asMap(value).position);
        if (event !== "Sparkled" || !position || this.bursts.size >= BURSTS_MAX) return false;
        const age = { value: 0 };
        const burst = particles({ count: 56, uniforms: { age }, motion, sprite });
        burst.position.set(...position);
        this.object.add(burst);
        this.bursts.set(burst, age);
        return true;
    }

    step(elapsedS: number): Activity {
        const activity = this.bursts.size > 0 ? Activity.Moving : Activity.Still;
        for (const [burst, age] of this.bursts) {
            age.value += elapsedS / LIFE_S;
            if (age.value < 1) continue;
            discard(burst);
            this.bursts.delete(burst);
        }
        return activity;
    }
}
