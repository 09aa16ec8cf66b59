/** Mouse, keys and touch, turned into looking, walking, carrying and choosing. */
import { MathUtils, Raycaster, Vector2, type Object3D, type Ray, type Vector3 } from "three";
import { Signal } from "../client/signal";
import { Activity, type Actor } from "./activity";
import type { Hand } from "./hand";
import type { Rooms } from "./rooms";
import type { Stage } from "./stage";
import type { Thing } from "./thing";
import type { Things } from "./things";
import type { Walker } from "./walker";

/** A press that strays no further than this is a click or a tap. */
const CLICK_PIXELS = 6;
const LIFT_M_S = 1.5;
const LIFT_M_PER_NOTCH = 0.25;
const STRIDE_M_PER_NOTCH = 0.8;
const PIXELS_PER_NOTCH = 100;

/** By their place on the keyboard, whatever its layout. */
const KEYS = {
    forward: ["KeyW", "ArrowUp"],
    back: ["KeyS", "ArrowDown"],
    left: ["KeyA"],
    right: ["KeyD"],
    turnLeft: ["ArrowLeft"],
    turnRight: ["ArrowRight"],
    lift: ["KeyE", "PageUp"],
    lower: ["KeyQ", "PageDown"],
};

export interface Controlled {
    stage: Stage;
    rooms: Rooms;
    things: Things;
    walker: Walker;
    hand: Hand;
}

interface Hit {
    point: Vector3;
    /** None for a floor. */
    thing: Thing | undefined;
}

interface Press {
    pointerId: number;
    start: Vector2;
    hit: Hit | undefined;
    isDrag: boolean;
    isCarry: boolean;
}

export class Controls implements Actor {
    /** The visitor pressed on something that they can act on, or on nothing of the kind. */
    readonly chose = new Signal<[Thing | undefined]>();
    readonly ignited = new Signal<[Thing]>();
    /** From the buttons on the screen: -1, 0 or 1. */
    lifting = 0;

    private readonly pointer = new Vector2();
    private readonly raycaster = new Raycaster();
    private readonly keysDown = new Set<string>();
    private press: Press | undefined;

    constructor(private readonly world: Controlled) {
        const { canvas } = world.stage;
        canvas.onpointerdown = this.down.bind(this);
        canvas.onpointermove = this.move.bind(this);
        canvas.onpointerup = canvas.onpointercancel = this.up.bind(this);
        canvas.ondblclick = this.ignite.bind(this);
        canvas.addEventListener("wheel", this.scroll.bind(this), { passive: false });
        window.onkeydown = window.onkeyup = this.key.bind(this);
        window.onblur = () => {
            this.keysDown.clear();
        };
    }

    step(elapsedS: number): Activity {
        const { walker, hand } = this.world;
        walker.intent = {
            forward: this.axis(KEYS.forward, KEYS.back),
            right: this.axis(KEYS.right, KEYS.left),
            turn: this.axis(KEYS.turnLeft, KEYS.turnRight),
        };
        const activity = walker.step(elapsedS);
        const lift = hand.held ? this.lifting || this.axis(KEYS.lift, KEYS.lower) : 0;
        if (activity === Activity.Still && lift === 0) return Activity.Still;
        hand.aim(this.ray(), lift * LIFT_M_S * elapsedS);
        return Activity.Moving;
    }

    private axis(plus: string[], minus: string[]): number {
        const isDown = (codes: string[]) => codes.some((code) => this.keysDown.has(code));
        return Number(isDown(plus)) - Number(isDown(minus));
    }

    private key(event: KeyboardEvent): void {
        const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
        if (event.type === "keyup" || isShortcut) this.keysDown.delete(event.code);
        else this.keysDown.add(event.code);
        this.world.stage.invalidate();
    }

    private down(event: PointerEvent): void {
        if (this.press) return;
        const { stage, hand } = this.world;
        stage.canvas.setPointerCapture(event.pointerId);
        this.pointer.set(event.clientX, event.clientY);
        const hit = this.pick();
        const thing = event.button === 0 ? this.usable(hit) : undefined;
        const isCarry = thing?.has("grabbable") ?? false;
        this.press = {
            pointerId: event.pointerId,
            start: this.pointer.clone(),
            hit,
            isDrag: false,
            isCarry,
        };
        if (hit && thing && isCarry) hand.take(thing, hit.point, this.ray());
        if (thing) this.chose.emit(thing);
        this.point(thing);
    }

    private move(event: PointerEvent): void {
        const { press, pointer } = this;
        if (press && press.pointerId !== event.pointerId) return;
        const before = pointer.clone();
        pointer.set(event.clientX, event.clientY);
        if (!press) {
            this.point(this.usable(this.pick()));
            return;
        }
        press.isDrag ||= pointer.distanceTo(press.start) > CLICK_PIXELS;
        if (!press.isDrag) return;

        const { stage, walker, hand } = this.world;
        // The world stays under the pointer, as a map does.
        const radiansPerPixel = MathUtils.degToRad(stage.camera.fov) / stage.canvas.clientHeight;
        const turn = before.subVectors(pointer, before).multiplyScalar(radiansPerPixel);
        if (press.isCarry) hand.aim(this.ray());
        else walker.look(turn.x, turn.y);
        stage.invalidate();
    }

    private up(event: PointerEvent): void {
        const { press } = this;
        if (press?.pointerId !== event.pointerId) return;
        this.press = undefined;
        this.world.hand.release();
        if (event.type === "pointerup" && !press.isDrag && !this.usable(press.hit)) {
            this.chose.emit(undefined);
            if (press.hit && !press.hit.thing) this.world.walker.walkTo(press.hit.point);
        }
        this.point(event.pointerType === "touch" ? undefined : this.usable(this.pick()));
    }

    private scroll(event: WheelEvent): void {
        event.preventDefault();
        const { stage, walker, hand } = this.world;
        const notches = MathUtils.clamp(-event.deltaY / PIXELS_PER_NOTCH, -3, 3);
        if (hand.held) hand.aim(this.ray(), notches * LIFT_M_PER_NOTCH);
        else walker.stride(notches * STRIDE_M_PER_NOTCH);
        stage.invalidate();
    }

    private ignite(): void {
        const thing = this.pick()?.thing;
        if (thing?.has("flammable")) this.ignited.emit(thing);
    }

    private point(thing: Thing | undefined): void {
        const { stage, things, hand } = this.world;
        const cursor = thing?.has("grabbable") ? "grab" : "pointer";
        stage.canvas.style.cursor = hand.held ? "grabbing" : thing ? cursor : "";
        things.pointAt(thing);
    }

    private usable(hit: Hit | undefined): Thing | undefined {
        const thing = hit?.thing;
        return thing?.has("grabbable") || thing?.has("flammable") ? thing : undefined;
    }

    private ray(): Ray {
        const { camera, canvas } = this.world.stage;
        const { x, y } = this.pointer;
        const spot = new Vector2(
            (2 * x) / canvas.clientWidth - 1,
            1 - (2 * y) / canvas.clientHeight,
        );
        camera.updateMatrixWorld();
        this.raycaster.setFromCamera(spot, camera);
        return this.raycaster.ray;
    }

    /** What is under the pointer. */
    private pick(): Hit | undefined {
        const { things, rooms } = this.world;
        this.ray();
        // What has come or moved since the last frame is not yet where it belongs.
        things.object.updateMatrixWorld();
        const hits = this.raycaster.intersectObjects([things.object, rooms.floors]);
        const nearest = hits.find(({ object }) => isShown(object));
        return nearest && { point: nearest.point, thing: things.owning(nearest.object) };
    }
}

function isShown(object: Object3D | null): boolean {
    return object === null || (object.visible && isShown(object.parent));
}
