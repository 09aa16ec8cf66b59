/** A sky made from one colour: hazy at the horizon, with a sun by day and stars when it is dark. */
import { BackSide, Color, MathUtils, Mesh, ShaderMaterial, SphereGeometry, Vector3 } from "three";
import { Activity, easing, type Actor } from "./activity";

export const TO_SUN = new Vector3(-0.5, 0.78, 0.42).normalize();
export const DEFAULT_SKY = "#6fa8ea";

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

    float stars(vec3 ray) {
        vec3 cell = floor(ray * 70.0);
        float chance = fract(sin(dot(cell, vec3(12.9898, 78.233, 37.719))) * 43758.5453);
        float near = 1.0 - smoothstep(0.0, 0.2, length(ray * 70.0 - cell - 0.5));
        return near * smoothstep(0.8, 1.0, chance) * 2.0;
    }

    void main() {
        vec3 ray = normalize(direction);
        float height = 1.0 - exp(-4.5 * abs(ray.y));
        vec3 color = mix(horizon, zenith, ray.y > 0.0 ? height : 0.55 * height);
        float sun = max(dot(ray, toSun), 0.0);
        color += vec3(1.0, 0.85, 0.6) * (0.25 * pow(sun, 24.0) + pow(sun, 900.0)) * (1.0 - night);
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
        this.horizon.copy(this.zenith).lerp(haze, 0.7);
    }
}
