import { AvatarLook } from "./avatar";
import { FireLook } from "./fire";
import { HeldLook } from "./held";
import type { Look } from "./look";
import { ShapeLook } from "./shape";

/** The components that can be seen. */
export const looks = new Map<string, new () => Look>([
    ["shape", ShapeLook],
    ["avatar", AvatarLook],
    ["fire", FireLook],
    ["grabbable", HeldLook],
]);
