import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { encode } from "@msgpack/msgpack";
import assert from "node:assert/strict";
import { test } from "node:test";
import { FrameSchema } from "../../web/generated/loka/v1/stream_pb";
import { Replica } from "../../web/src/client/replica";

type FrameFields = MessageInitShape<typeof FrameSchema>;

const body = { pose: [0, 0, 0, 0, 0, 0, 1], scale: [1, 1, 1], size: [1, 1, 1] };
const part = (component: string, attributes: object) => ({
    component,
    attributes: encode(attributes),
});
const namesIn = (replica: Replica) => [...replica.entities.values()].map(({ name }) => name);

function replicaAfter(...frames: FrameFields[]): Replica {
    const replica = new Replica("hall");
    for (const frame of frames) replica.apply(create(FrameSchema, frame));
    return replica;
}

/** By the layout in stream.proto, with w as the largest part of the rotation. */
function pack(millimetres: number[], turns: number[]): Uint8Array {
    const fields = [
        ...millimetres.map((axis) => [axis + 2 ** 24, 25]),
        [3, 2],
        ...turns.map((turn) => [1023 + Math.round(turn * 1023 * Math.SQRT2), 11]),
    ];
    const bits = fields.reduceRight(
        (all, [value, width]) => (all << BigInt(width)) | BigInt(value),
        0n,
    );
    return Uint8Array.from({ length: 14 }, (_, at) => Number((bits >> BigInt(8 * at)) & 0xffn));
}

test("packed poses reach the entities that their ids step to", () => {
    const huge = 2n ** 60n + 1n;
    const packed = Buffer.concat([
        pack([1500, -2, 16_000_000], [0, 0.6, 0]),
        pack([7, 8, 9], [0, 0, 0]),
    ]);
    const { entities } = replicaAfter(
        {
            entities: [
                { id: huge, name: "far", body },
                { id: 4n, name: "near", body },
            ],
        },
        { moving: { ids: [huge, 4n - huge], packed } },
    );

    const far = entities.get(huge)?.body?.pose;
    assert.deepEqual(far?.position, [1.5, -0.002, 16_000]);
    assert.deepEqual(
        far.rotation.map((value) => value.toFixed(2)),
        ["0.00", "0.60", "0.00", "0.80"],
    );
    assert.deepEqual(entities.get(4n)?.body?.pose.position, [0.007, 0.008, 0.009]);
});

test("a resting pose is exact, and wins over a moving one in the same frame", () => {
    const { entities } = replicaAfter({
        entities: [{ id: 1n, name: "cube", body }],
        moving: { ids: [1n], packed: pack([3142, 0, 0], [0, 0, 0]) },
        resting: { ids: [1n], poses: [Math.PI, 0, 0, 0, 0, 0, 1] },
    });
    assert.deepEqual(entities.get(1n)?.body?.pose.position, [Math.PI, 0, 0]);
});

test("a change keeps the other parts, and a whole entity replaces them", () => {
    const frames = [
        {
            entities: [
                {
                    id: 1n,
                    name: "cube",
                    parts: [part("shape", { color: "red" }), part("fire", { heat: 0 })],
                },
            ],
        },
        { entities: [{ id: 1n, parts: [part("fire", { heat: 0.5 })] }] },
        { entities: [{ id: 1n, name: "cube", parts: [part("shape", { color: "black" })] }] },
    ];
    const partsAfter = (count: number) =>
        Object.fromEntries(replicaAfter(...frames.slice(0, count)).entities.get(1n)?.parts ?? []);
    assert.deepEqual(partsAfter(2), { shape: { color: "red" }, fire: { heat: 0.5 } });
    assert.deepEqual(partsAfter(3), { shape: { color: "black" } });
});

test("after a reset, what is not sent again goes when the replica is ready", () => {
    const replica = replicaAfter(
        {
            entities: [
                { id: 1n, name: "kept" },
                { id: 2n, name: "gone" },
            ],
            ready: true,
        },
        { reset: true },
    );
    assert.equal(replica.isReady, false);
    assert.deepEqual(namesIn(replica), ["kept", "gone"]);

    replica.apply(create(FrameSchema, { entities: [{ id: 1n, name: "kept" }], ready: true }));
    assert.equal(replica.isReady, true);
    assert.deepEqual(namesIn(replica), ["kept"]);
});

test("an event comes after the state in its frame", () => {
    const replica = replicaAfter({ entities: [{ id: 1n, name: "old" }] });
    const heard: unknown[] = [];
    replica.produced.on(({ event, value }) => heard.push([event, value, namesIn(replica)]));
    replica.apply(
        create(FrameSchema, {
            removed: [{ id: 1n }],
            entities: [{ id: 2n, name: "new" }],
            events: [{ source: "hall", event: "Sparkled", value: encode({ name: "new" }) }],
        }),
    );
    assert.deepEqual(heard, [["Sparkled", { name: "new" }, ["new"]]]);
});
