/** Poses as they travel. Packed ones are read by the C code that wrote them. */
import bytes from "subject.wasm";
import type { Pose } from "./value";

export const PACKED_POSE_SIZE = 14;
export const POSE_NUMBERS = 7;

interface Subject {
    memory: WebAssembly.Memory;
    __heap_base: WebAssembly.Global;
    loka_pose_unpack(packed: number, out: number): void;
}

const subject = (await WebAssembly.instantiate(bytes)).instance.exports as unknown as Subject;

// The module allocates nothing, so its heap is ours.
subject.memory.grow(1);
const heap = subject.__heap_base.value as number;
const output = new Float64Array(subject.memory.buffer, heap, POSE_NUMBERS);
const input = new Uint8Array(subject.memory.buffer, heap + output.byteLength, PACKED_POSE_SIZE);

/** The pose at `index` in a column of seven numbers each. */
export function exactPoseAt(column: ArrayLike<number>, index: number): Pose {
    const at = (offset: number) => column[index * POSE_NUMBERS + offset] ?? 0;
    return { position: [at(0), at(1), at(2)], rotation: [at(3), at(4), at(5), at(6)] };
}

/** The pose at `index` in a column of packed ones. */
export function packedPoseAt(column: Uint8Array, index: number): Pose {
    input.set(column.subarray(index * PACKED_POSE_SIZE, (index + 1) * PACKED_POSE_SIZE));
    subject.loka_pose_unpack(input.byteOffset, output.byteOffset);
    return exactPoseAt(output, 0);
}
