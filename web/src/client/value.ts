/** Values as they arrive, and readers that give a fallback for one of another type. */
import { decode } from "@msgpack/msgpack";

export type Value = null | boolean | number | string | Uint8Array | readonly Value[] | ValueMap;
export interface ValueMap {
    readonly [key: string]: Value | undefined;
}

export type Vec3 = readonly [x: number, y: number, z: number];
export type Quat = readonly [x: number, y: number, z: number, w: number];
export interface Pose {
    readonly position: Vec3;
    readonly rotation: Quat;
}

/** No bytes at all are nil. */
export function unpack(bytes: Uint8Array): Value {
    return bytes.length === 0 ? null : (decode(bytes) as Value);
}

export function asText(value: Value | undefined, otherwise = ""): string {
    return typeof value === "string" && value !== "" ? value : otherwise;
}

export function asNumber(value: Value | undefined, otherwise: number): number {
    return typeof value === "number" ? value : otherwise;
}

export function asList(value: Value | undefined): readonly Value[] {
    return Array.isArray(value) ? (value as Value[]) : [];
}

export function asMap(value: Value | undefined): ValueMap {
    const isMap = value && Object.getPrototypeOf(value) === Object.prototype;
    return isMap ? (value as ValueMap) : {};
}

export function asVec3(value: Value | undefined): Vec3 | undefined {
    const list = asList(value);
    const isVec3 = list.length === 3 && list.every((item) => typeof item === "number");
    return isVec3 ? (list as Vec3) : undefined;
}
