/** Joins the parts of the viewer to each other and to a client. */
import { Vector3 } from "three";
import type { Client, ClientState } from "../client/client";
import { reasonOf } from "../client/status";
import { asNumber, type Vec3 } from "../client/value";
import { Activity } from "./activity";
import { Controls } from "./controls";
import { Hand } from "./hand";
import type { Card, Hud } from "./hud";
import { personOf } from "./looks/look";
import { Rooms } from "./rooms";
import { Sparkles } from "./sparkles";
import type { Stage } from "./stage";
import type { Thing } from "./thing";
import { Things } from "./things";
import { Walker } from "./walker";

/** A thing as it is drawn now. */
export interface Sighting {
    environment: string;
    position: Vec3;
    components: string[];
    holder: string;
}

export class Viewer {
    private readonly things: Things;
    private readonly sparkles = new Sparkles();
    private readonly rooms: Rooms;
    private readonly walker: Walker;
    private readonly hand: Hand;
    private chosen: Thing | undefined;
    /** False from each new link until its entry environment is ready. */
    private isInside = false;

    constructor(
        readonly client: Client,
        private readonly stage: Stage,
        private readonly hud: Hud,
    ) {
        this.things = new Things(stage.camera.position);
        this.rooms = new Rooms(client);
        this.walker = new Walker(client, stage.camera, this.rooms, () => {
            stage.invalidate();
        });
        this.hand = new Hand(client, this.rooms);
        const { rooms, things, sparkles, walker, hand } = this;
        const controls = new Controls({ stage, rooms, things, walker, hand });

        stage.scene.add(rooms.floors, things.object, sparkles.object, hand.plumbLine);
        stage.add(controls, things, hand, sparkles, { step: () => this.describe() });
        for (const change of [rooms.changed, things.changed, things.moved, hand.changed])
            change.on(() => {
                stage.invalidate();
            });
        this.listenToWorld();
        this.listenToVisitor(controls);
    }

    /** For the browser's console, and for tests. */
    see(name: string): Sighting | undefined {
        const thing = this.things.find(name);
        if (!thing) return undefined;
        return {
            environment: thing.entity.environment,
            position: thing.worldPosition().toArray(),
            components: [...thing.entity.parts.keys()],
            holder: thing.holder,
        };
    }

    /** Where a point of the world is on the page, in CSS pixels. Nowhere when behind the camera. */
    project(point: Vec3): { x: number; y: number } | undefined {
        const { camera, canvas } = this.stage;
        camera.updateMatrixWorld();
        const { x, y, z } = new Vector3(...point).project(camera);
        if (z > 1) return undefined;
        return { x: ((1 + x) / 2) * canvas.clientWidth, y: ((1 - y) / 2) * canvas.clientHeight };
    }

    private listenToWorld(): void {
        const { client, rooms, things, hand, hud } = this;
        client.stateChanged.on((state) => {
            this.followLink(state);
        });
        client.watchFailed.on((environment, reason) => {
            if (environment === client.identity?.environment)
                hud.showDoor("This world is closed", reason);
            else hud.notify(reason);
        });
        rooms.watched.on((replica) => {
            things.follow(replica);
            replica.produced.on((event) => {
                if (this.sparkles.hear(event)) this.stage.invalidate();
            });
        });
        rooms.changed.on(() => {
            if (this.isInside || !rooms.entry) return;
            this.isInside = true;
            this.walker.arrive(rooms.entry);
            hud.enter();
        });
        things.removed.on((thing) => {
            if (thing === hand.held) hand.abandon();
            if (thing === this.chosen) this.chosen = undefined;
        });
    }

    private listenToVisitor(controls: Controls): void {
        const { hud, stage } = this;
        this.hand.refused.on((reason) => {
            hud.notify(this.withLabels(reason));
        });
        controls.chose.on((thing) => {
            this.chosen = thing;
            stage.invalidate();
        });
        controls.ignited.on((thing) => void this.ignite(thing));
        hud.ignitePressed.on(() => {
            if (this.chosen) void this.ignite(this.chosen);
        });
        hud.liftChanged.on((direction) => {
            controls.lifting = direction;
            stage.invalidate();
        });
    }

    private followLink(state: ClientState): void {
        this.isInside = false;
        this.hand.abandon();
        if (state.is === "offline") this.hud.showOffline(state.reason);
        if (state.is === "refused")
            this.hud.showDoor("This link does not work", `The server says: ${state.reason}.`);
        if (state.is !== "online") return;

        const { name, environment } = state.identity;
        this.things.own(name);
        if (environment === "")
            this.hud.showDoor("There is no world here yet", "Start one with: loka up WORLD");
        else this.rooms.arriveIn(environment);
    }

    /** The server speaks of people by their avatars' names, which nobody sees. */
    private withLabels(text: string): string {
        const relabel = (word: string) => {
            const thing = this.things.find(word);
            return thing?.has("avatar") ? personOf(thing.entity).label : word;
        };
        return text.split(" ").map(relabel).join(" ");
    }

    private async ignite(thing: Thing): Promise<void> {
        try {
            await this.client.call(thing.name, "ignite");
        } catch (error) {
            this.hud.notify(reasonOf(error));
        }
    }

    /** Keeps the sky and the words on the screen true to where the visitor is. */
    private describe(): Activity {
        const { stage, hud, client } = this;
        const room = this.rooms.at(stage.camera.position);
        if (room) stage.sky.fadeTo(room.skyColor);
        if (room && client.identity)
            hud.showPlace(room.title, client.identity.label, this.things.visitors().length);
        hud.showCard(this.chosen && this.cardFor(this.chosen));
        return Activity.Still;
    }

    private cardFor(thing: Thing): Card {
        const holder = this.things.holderOf(thing);
        const isBurntOut = asNumber(thing.entity.parts.get("flammable")?.charred, 0) >= 1;
        const isInHand = thing === this.hand.held;
        const notes = [
            isInHand && "In your hand",
            holder && `Held by ${holder.label}`,
            thing.has("fire") ? "Burning" : isBurntOut && "Burnt out",
        ].filter((note) => typeof note === "string");
        return {
            name: thing.name,
            note:
                notes.join(" · ") || (thing.has("grabbable") ? "Drag to carry" : "Fixed in place"),
            canLift: isInHand,
            canIgnite: !isInHand && thing.has("flammable") && !thing.has("fire") && !isBurntOut,
        };
    }
}
