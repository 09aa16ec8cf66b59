/** The scene, its camera and its daylight, drawn only when something has changed. */
import {
    DirectionalLight,
    Fog,
    HemisphereLight,
    NeutralToneMapping,
    PerspectiveCamera,
    Scene,
    WebGLRenderer,
} from "three";
import { CSS2DRenderer } from "three/addons/renderers/CSS2DRenderer.js";
import { Activity, greatest, type Actor } from "./activity";
import { Pacer } from "./pacer";
import { Sky, TO_SUN } from "./sky";

const SHADOW_REACH_M = 20;
const SHADOW_PIXELS = 2048;
const PIXEL_RATIO_MAX = 2;
const LONGEST_STEP_S = 0.25;

export class Stage {
    readonly scene = new Scene();
    readonly camera = new PerspectiveCamera(60, 1, 0.1, 600);
    readonly sky = new Sky();

    private readonly renderer: WebGLRenderer;
    private readonly pacer: Pacer;
    private readonly tags: CSS2DRenderer;
    private readonly sun = new DirectionalLight("#fff0db", 2.1);
    private readonly actors: Actor[] = [];
    private isScheduled = false;
    private isStale = true;
    private steppedMs: number | undefined;

    /** Throws when the browser has no WebGL 2. */
    constructor(
        readonly canvas: HTMLCanvasElement,
        tags: HTMLElement,
    ) {
        this.renderer = new WebGLRenderer({ canvas, antialias: true });
        this.renderer.toneMapping = NeutralToneMapping;
        this.renderer.shadowMap.enabled = true;
        this.renderer.shadowMap.autoUpdate = false;
        this.pacer = new Pacer(this.renderer.getContext() as WebGL2RenderingContext);
        this.tags = new CSS2DRenderer({ element: tags });

        this.scene.fog = new Fog("white", 30, 160);
        this.scene.fog.color = this.sky.horizon;
        this.scene.add(this.sky.object, new HemisphereLight("#e4ecff", "#e6d8cb", 2));
        this.addSun();

        new ResizeObserver(() => {
            this.resize();
        }).observe(canvas);
        canvas.addEventListener("webglcontextrestored", () => {
            this.invalidate();
        });
    }

    /** Actors step in the order added, and the sky after them. */
    add(...actors: Actor[]): void {
        this.actors.push(...actors);
    }

    /** Asks for a frame, and for more until every actor is still. */
    invalidate(): void {
        this.isStale = true;
        this.schedule();
    }

    private addSun(): void {
        const { shadow } = this.sun;
        this.sun.castShadow = true;
        shadow.mapSize.setScalar(SHADOW_PIXELS);
        shadow.camera.left = shadow.camera.bottom = -SHADOW_REACH_M;
        shadow.camera.right = shadow.camera.top = SHADOW_REACH_M;
        shadow.camera.far = 4 * SHADOW_REACH_M;
        shadow.radius = 2;
        shadow.normalBias = 0.02;
        shadow.intensity = 1;
        this.scene.add(this.sun, this.sun.target);
    }

    private resize(): void {
        const { clientWidth: width, clientHeight: height } = this.canvas;
        this.renderer.setPixelRatio(Math.min(devicePixelRatio, PIXEL_RATIO_MAX));
        this.renderer.setSize(width, height, false);
        this.tags.setSize(width, height);
        this.camera.aspect = width / height;
        // An upright phone would otherwise see the world through a slit.
        this.camera.fov = width < height ? 80 : 55;
        this.camera.updateProjectionMatrix();
        this.invalidate();
    }

    private schedule(): void {
        if (this.isScheduled) return;
        this.isScheduled = true;
        requestAnimationFrame((nowMs) => {
            this.isScheduled = false;
            this.frame(nowMs);
        });
    }

    private frame(nowMs: number): void {
        const elapsedS = Math.min((nowMs - (this.steppedMs ?? nowMs - 16)) / 1000, LONGEST_STEP_S);
        const activity = greatest(
            [...this.actors, this.sky].map((actor) => actor.step(elapsedS, nowMs / 1000)),
        );
        this.isStale ||= activity === Activity.Moving;

        this.pacer.poll(nowMs);
        const isDue = this.isStale || (activity === Activity.Ambient && this.pacer.isRested(nowMs));
        if (isDue && !this.pacer.isBehind) this.draw(nowMs);

        const goesOn = activity !== Activity.Still || this.isStale || this.pacer.isWatching;
        this.steppedMs = goesOn ? nowMs : undefined;
        if (goesOn) this.schedule();
    }

    private draw(nowMs: number): void {
        // Shadows follow the camera in strides, so that their edges do not crawl.
        this.sun.target.position
            .copy(this.camera.position)
            .divideScalar(4)
            .round()
            .multiplyScalar(4);
        this.sun.position
            .copy(this.sun.target.position)
            .addScaledVector(TO_SUN, 2 * SHADOW_REACH_M);
        this.renderer.shadowMap.needsUpdate = this.isStale;
        this.renderer.render(this.scene, this.camera);
        this.tags.render(this.scene, this.camera);
        this.isStale = false;
        this.pacer.drew(nowMs);
    }
}
