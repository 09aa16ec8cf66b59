/** Calls into a Batch's columns, and replies and frames out of them. */
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { BatchSchema, CallsSchema, type Replies } from "../../generated/loka/v1/link_pb";
import { FrameSchema, type Frame } from "../../generated/loka/v1/stream_pb";
import { unpack, type Value } from "./value";

export interface Call {
    id: bigint;
    target: string;
    method: string;
    /** One MessagePack array. */
    arguments: Uint8Array;
    timeoutMs: number;
    stream: boolean;
}

export interface Reply {
    id: bigint;
    status: number;
    /** The result, or an error's message. */
    value: Value;
}

export function encodeCalls(calls: readonly Call[]): Uint8Array {
    const words = new Map([["", 0]]);
    const word = (text: string) => {
        const number = words.get(text) ?? words.size;
        words.set(text, number);
        return number;
    };
    const columns = create(CallsSchema, {
        id: calls.map((call) => call.id),
        target: calls.map((call) => word(call.target)),
        method: calls.map((call) => word(call.method)),
        size: calls.map((call) => call.arguments.length),
        arguments: join(calls.map((call) => call.arguments)),
        timeoutMs: calls.map((call) => call.timeoutMs),
        stream: calls.map((call) => call.stream),
    });
    const encoder = new TextEncoder();
    columns.words = [...words.keys()].slice(1).map((text) => encoder.encode(text));
    return toBinary(BatchSchema, create(BatchSchema, { calls: columns }));
}

export function decodeBatch(bytes: Uint8Array): { replies: Reply[]; frames: Frame[] } {
    const batch = fromBinary(BatchSchema, bytes);
    return {
        replies: batch.replies ? rowsOf(batch.replies) : [],
        frames: batch.frames.map((frame) => fromBinary(FrameSchema, frame)),
    };
}

function rowsOf(replies: Replies): Reply[] {
    let end = 0;
    return replies.id.map((id, row) => {
        const start = end;
        end += replies.size[row] ?? 0;
        const value = unpack(replies.values.subarray(start, end));
        return { id, status: replies.status[row] ?? 0, value };
    });
}

function join(parts: readonly Uint8Array[]): Uint8Array {
    const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
    let at = 0;
    for (const part of parts) {
        whole.set(part, at);
        at += part.length;
    }
    return whole;
}
