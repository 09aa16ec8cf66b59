import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import type { Browser } from "playwright-core";
import type { Vec3 } from "../../web/src/client/value";
import { Cluster } from "./cluster";
import { eventually, launch, Visitor } from "./visitor";

const WORLD = "worlds/playground";
const MARKUP = "<img src=x onerror=alert(1)><b>Eve";
const PHONE = { viewport: { width: 390, height: 700 }, hasTouch: true, isMobile: true };

const cluster = new Cluster();
let browser: Browser, link: string, ann: Visitor, bob: Visitor;
let props: string[] = [];

const positionOf = (name: string) => cluster.get<Vec3>(name, "transform.position");
const distance = (a: Vec3, b: Vec3) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
const isMagenta = ([red, green, blue]: number[]) => red > 2 * green && blue > 2 * green;
const isFlame = ([red, green, blue]: number[]) => red > 225 && green < 170 && blue < 100;

/** A half-metre box in the hall, which goes when its test ends. */
async function prop(name: string, position: Vec3, more: object = {}): Promise<void> {
    const shape = { size: [0.5, 0.5, 0.5], color: "teal" };
    await cluster.create("hall", name, { transform: { position }, shape, grabbable: {}, ...more });
    props.push(name);
}

/** Waits until the page draws it exactly where the server has it. */
function settled(visitor: Visitor, name: string): Promise<Vec3> {
    return eventually(async () => {
        const position = await positionOf(name);
        assert.deepEqual((await visitor.see(name)).position, position);
        return position;
    });
}

async function holderBecomes(name: string, holder: string): Promise<void> {
    await eventually(async () => assert.equal(await cluster.get(name, "grabbable.holder"), holder));
}

describe("the playground", () => {
    before(async () => {
        [browser, link] = await Promise.all([launch(), cluster.up(WORLD)]);
        [ann, bob] = await Promise.all([Visitor.open(browser, link), Visitor.open(browser, link)]);
        for (const visitor of [ann, bob]) await (await visitor.enter()).page.click("#dismiss");
    });

    afterEach(async () => {
        await ann.page.mouse.up();
        for (const name of props) await cluster.loka("destroy", name);
        for (const visitor of [ann, bob])
            for (const name of props) await eventually(() => assert.rejects(visitor.see(name)));
        props = [];
        assert.deepEqual([...ann.faults.splice(0), ...bob.faults.splice(0)], []);
    });

    after(() => Promise.all([browser?.close(), cluster.destroy()]));

    test("a cube dragged in one page moves in the other", async () => {
        await cluster.loka("set", "cube", "shape.color", "magenta");
        const start = await settled(bob, "cube");
        const goal: Vec3 = [start[0] - 2.4, start[1], start[2]];
        const showsCube = async (at: Vec3) =>
            (await bob.pixels(await bob.spotOf(at))).every(isMagenta);
        await eventually(async () => assert.ok(await showsCube(start)));
        assert.ok(!(await showsCube(goal)));

        await ann.press("cube");
        await ann.dragTo(goal);
        await eventually(async () =>
            assert.ok(distance((await bob.see("cube")).position, goal) < 0.5),
        );
        await bob.read(".tag", "Held by");
        await ann.photograph("holding");
        await bob.photograph("held-by-another");

        await ann.page.mouse.up();
        await holderBecomes("cube", "");
        assert.ok(distance(await settled(bob, "cube"), goal) < 0.5);
        await settled(ann, "cube");
        await eventually(async () => assert.ok(await showsCube(goal)));
        assert.ok(!(await showsCube(start)));
    });

    test("a thing carried into the other room stays in the hand, and floats there", async () => {
        await prop("parcel", [0.4, 0.25, 1.5]);
        await settled(ann, "parcel");
        await settled(bob, "parcel");
        const absences = await bob.countAbsences("parcel");
        await ann.press("parcel");
        await ann.dragTo([-0.3, 0.25, -8]);
        await eventually(async () =>
            assert.equal((await bob.see("parcel")).environment, "observatory"),
        );
        await ann.page.mouse.wheel(0, -200);
        await eventually(async () =>
            assert.equal((await positionOf("parcel"))[1].toFixed(2), "0.75"),
        );
        assert.equal((await bob.see("parcel")).holder, await ann.name());

        await ann.page.mouse.up();
        await holderBecomes("parcel", "");
        assert.equal((await settled(bob, "parcel"))[1].toFixed(2), "0.75");
        assert.equal(await absences(), 0);
    });

    test("a thing dragged into a wall eases back to it while still held", async () => {
        await prop("parcel", [-0.6, 0.25, 2]);
        await prop("fence", [1, 0.5, 2], { shape: { size: [0.2, 1, 3] }, fixed: {} });
        await settled(ann, "fence");
        await ann.press("parcel");
        await ann.dragTo([2, 0.25, 2]);
        await eventually(async () =>
            assert.equal((await ann.see("parcel")).position[0].toFixed(2), "0.65"),
        );
        assert.equal(await cluster.get("parcel", "grabbable.holder"), await ann.name());
    });

    test("a still hand keeps its hold, and another visitor is told why they cannot take it", async () => {
        await prop("parcel", [0.8, 0.25, 2]);
        await prop("clock", [0.8, 0.25, 0]);
        await settled(bob, "parcel");
        await ann.press("parcel");
        await holderBecomes("parcel", await ann.name());
        // A hold that began later and is not renewed tells when the first would have lapsed.
        await cluster.loka("call", "clock", "grab");
        await holderBecomes("clock", "");

        await bob.press("parcel");
        await bob.dragTo([-0.5, 0.25, 2]);
        await bob.read("#notice", /parcel is held by Guest \d/);
        assert.deepEqual(await settled(bob, "parcel"), [0.8, 0.25, 2]);
        await bob.page.mouse.up();
    });

    test("a thing set alight in one page has flames in the other", async () => {
        await prop("log", [0.6, 0.25, 2.9], { flammable: {} });
        await settled(bob, "log");
        const above = await bob.spotOf([0.6, 0.65, 2.9]);
        const flames = async () => (await bob.pixels(above, 10)).filter(isFlame).length;
        assert.equal(await flames(), 0);

        await ann.press("log");
        await ann.page.mouse.up();
        await ann.page.getByRole("button", { name: "Set alight" }).click();
        await eventually(async () =>
            assert.ok((await cluster.get<number>("log", "fire.heat")) > 0),
        );
        await eventually(async () => assert.ok((await flames()) > 40));
        await bob.photograph("fire");
    });

    test("a child is drawn within its parent", async () => {
        await prop("hat", [0, 0, 0], {
            transform: { parent: "stand", position: [0, 1, 0] },
            fixed: {},
        });
        await prop("stand", [0, 0, 0], {
            transform: { position: [1, 0.5, 1], scale: [2, 2, 2] },
            fixed: {},
        });
        await eventually(async () =>
            assert.deepEqual((await ann.see("hat")).position, [1, 2.5, 1]),
        );
    });

    test("markup in the name of a visitor or a thing shows as text", async () => {
        const eve = await (
            await Visitor.open(browser, await cluster.link("visitor", MARKUP), PHONE)
        ).enter();
        await eve.read("#company", MARKUP);
        await eve.photograph("phone");
        await prop(MARKUP, [0, 0.25, 2]);
        await eve.page.click("#dismiss");
        const { x, y } = await eve.spotOn(MARKUP);
        await eve.page.touchscreen.tap(x, y);
        await eve.read("#card-name", MARKUP);

        const floor = await eve.spotOf([0.9, 0, 1.5]);
        await eve.page.touchscreen.tap(floor.x, floor.y);
        const avatar = await eve.name();
        await eventually(async () =>
            assert.ok(distance((await ann.see(avatar)).position, [0.9, 1.6, 1.5]) < 0.3),
        );
        await ann.read(".tag", MARKUP);
        await ann.photograph("markup");
        for (const { page } of [ann, eve])
            assert.equal(await page.locator("b, [onerror]").count(), 0);
        await eve.leave();
        await ann.page.locator(".tag", { hasText: MARKUP }).waitFor({ state: "detached" });
    });

    test("a page says so when its token is refused or missing", async () => {
        const stranger = await Visitor.open(browser, link.replace(/token=.*/, "token=nonsense"));
        await stranger.read("#door", "This link does not work");
        await stranger.photograph("refused");
        await assert.rejects(stranger.see("cube"));
        await stranger.leave();

        const passer = await Visitor.open(browser, link.replace(/#.*/, ""));
        await passer.read("#door", "You need a link");
        await passer.leave();
    });

    test("the token leaves the address bar, and a reload still gets in", async () => {
        assert.equal(bob.page.url(), link.replace(/#.*/, ""));
        await bob.page.reload();
        await (await bob.enter()).see("cube");
    });

    test("walking moves one's avatar for the others, as far as a wall", async () => {
        await prop("fence", [0, 1, 2], { shape: { size: [4, 2, 0.2] }, fixed: {} });
        await settled(bob, "fence");
        const avatar = await bob.name();
        await bob.page.keyboard.down("w");
        await eventually(async () =>
            assert.equal((await ann.see(avatar)).position[2].toFixed(2), "2.35"),
        );
        await bob.page.keyboard.up("w");
        await eventually(async () =>
            assert.ok(await bob.spotOf([0, 1.6, 2.1]), "the camera is on this side"),
        );
        await ann.photograph("avatar");
    });

    test("a page shows that the link is down, and comes back by itself", async () => {
        await cluster.loka("down");
        await ann.read("#link", "Connection lost");
        await ann.photograph("offline");

        await cluster.up(WORLD, new URL(link).port);
        await prop("news", [0, 0.25, 0]);
        await ann.page.locator("#link").waitFor({ state: "hidden" });
        await settled(ann, "news");
        for (const visitor of [ann, bob]) {
            await settled(visitor, "news");
            const others = visitor.faults
                .splice(0)
                .filter((fault) => !fault.startsWith("WebSocket"));
            assert.deepEqual(others, []);
        }
    });
});
