/** A sky made from one colour: hazy at the horizon, with clouds by day and stars when it is dark. */
import { BackSide, Color, MathUtils, Mesh, ShaderMaterial, SphereGeometry, Vector3 } from "three";
import { Activity, easing, type Actor } from "./activity";

export const TO_SUN = new Vector3(0.55, 0.7, 0.55).normalize();
export const DEFAULT_SKY = "#7db4f0";

const FADE_S = 0.35;

const vertexShader = /* glsl */ `
    varying vec3 direction;
    void main() {
        direction = position;
        gl_Position = (projectionMatrix * vec4(mat3(viewMatrix) * position, 1.0)).xyww;
    }`;

const fragmentShader = /* glsl */ `
    uniform vec3 zenith, horizon, toSun;
    uniform float night;
    varying vec3 direction;

    float random(vec2 cell) {
        return fract(sin(dot(cell, vec2(12.9898, 78.233))) * 43758.5453);
    }

    float noise(vec2 at) {
        vec2 cell = floor(at), part = smoothstep(0.0, 1.0, fract(at)), next = vec2(0.0, 1.0);
        return mix(mix(random(cell), random(cell + next.yx), part.x),
                   mix(random(cell + next), random(cell + 1.0), part.x), part.y);
    }

    float clouds(vec3 ray) {
        vec2 at = 1.5 * ray.xz / (abs(ray.y) + 0.22) + vec2(7.3, 2.1);
        float density = 0.62 * noise(at) + 0.26 * noise(2.3 * at) + 0.12 * noise(5.7 * at);
        return smoothstep(0.52, 0.8, density) * smoothstep(0.0, 0.15, abs(ray.y));
    }

    float stars(vec3 ray) {
        vec3 cell = floor(ray * 70.0);
        float chance = random(cell.xy + 0.37 * cell.z);
        float near = 1.0 - smoothstep(0.0, 0.2, length(ray * 70.0 - cell - 0.5));
        return near * smoothstep(0.8, 1.0, chance) * 2.0;
    }

    void main() {
        vec3 ray = normalize(direction);
        float height = 1.0 - exp(-6.0 * abs(ray.y));
        vec3 color = mix(horizon, zenith, ray.y > 0.0 ? height : 0.55 * height);
        float sun = max(dot(ray, toSun), 0.0);
        color += vec3(1.0, 0.85, 0.6) * (0.25 * pow(sun, 24.0) + pow(sun, 900.0)) * (1.0 - night);
        if (night < 1.0) color = mix(color, vec3(1.0), 0.75 * (1.0 - night) * clouds(ray));
        if (night > 0.0) color += night * height * stars(ray);
        gl_FragColor = vec4(color, 1.0);
        #include <colorspace_fragment>
    }`;

export class Sky implements Actor {
    readonly horizon = new Color();
    readonly object: Mesh;

    private readonly zenith = new Color(DEFAULT_SKY);
    private readonly wanted = new Color(DEFAULT_SKY);
    private readonly night = { value: 0 };

    constructor() {
        const uniforms = {
            zenith: { value: this.zenith },
            horizon: { value: this.horizon },
            toSun: { value: TO_SUN },
            night: this.night,
        };
        const material = new ShaderMaterial({
            uniforms,
            vertexShader,
            fragmentShader,
            side: BackSide,
            depthWrite: false,
        });
        this.object = new Mesh(new SphereGeometry(1, 16, 8), material);
        this.object.frustumCulled = false;
        // After all else that is opaque, so that only the sky which shows is shaded.
        this.object.renderOrder = 1;
        this.derive();
    }

    fadeTo(color: Color): void {
        this.wanted.copy(color);
    }

    step(elapsedS: number): Activity {
        const { zenith, wanted } = this;
        if (zenith.equals(wanted)) return Activity.Still;
        zenith.lerp(wanted, easing(elapsedS, FADE_S));
        const left = Math.hypot(zenith.r - wanted.r, zenith.g - wanted.g, zenith.b - wanted.b);
        if (left < 0.003) zenith.copy(wanted);
        this.derive();
        return Activity.Moving;
    }

    private derive(): void {
        const { r, g, b } = this.zenith;
        const night = 1 - MathUtils.smoothstep(0.2126 * r + 0.7152 * g + 0.0722 * b, 0.04, 0.16);
        const haze = new Color("#fff3e6").lerp(new Color("#8f6fb5"), night);
        this.night.value = night;
        this.horizon.copy(this.zenith).lerp(haze, 0.62);
    }
}
