/** How a call can fail: the codes of include/loka/status.h, under the same names. */
import { Status } from "../../generated/loka/v1/link_pb";

export type StatusName = Lowercase<keyof typeof Status>;

/** Every status but `unknown` means that the call changed nothing. */
export class LokaError extends Error {
    override readonly name = "LokaError";

    constructor(
        readonly status: StatusName,
        message: string,
    ) {
        super(message);
    }
}

export function statusName(code: number): StatusName {
    return (Status[code] ?? "failed").toLowerCase() as StatusName;
}

/** True when the same call may well succeed later. */
export function isPassing(error: unknown): boolean {
    return error instanceof LokaError && ["busy", "unavailable", "unknown"].includes(error.status);
}

export function reasonOf(error: unknown): string {
    return error instanceof Error ? error.message : String(error);
}
