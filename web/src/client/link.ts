/** One WebSocket to a bridge, from open to close, and the calls in flight on it. */
import { encode } from "@msgpack/msgpack";
import type { Frame } from "../../generated/loka/v1/stream_pb";
import { decodeBatch, encodeCalls, type Call, type Reply } from "./batch";
import { LokaError, statusName } from "./status";
import { asText, type Value } from "./value";

const TIMEOUT_MS = 5000;
/** The bridge answers at the deadline, and knows better than we do whether the call ran. */
const GRACE_MS = 2000;
const CALLS_IN_FLIGHT_MAX = 256;

export interface LinkHandlers {
    frame(frame: Frame): void;
    closed(): void;
}

interface Waiter {
    resolve(result: Value): void;
    reject(error: LokaError): void;
    timer: number;
}

export class Link {
    private readonly socket: WebSocket;
    private readonly waiters = new Map<bigint, Waiter>();
    private unsent: Call[] = [];
    private lastId = 0n;
    private isClosed = false;
    private heardCount = 0;

    constructor(
        url: URL,
        private readonly handlers: LinkHandlers,
    ) {
        this.socket = new WebSocket(url);
        this.socket.binaryType = "arraybuffer";
        this.socket.onopen = () => {
            this.flush();
        };
        this.socket.onmessage = (message: MessageEvent<ArrayBuffer>) => {
            this.receive(new Uint8Array(message.data));
        };
        this.socket.onclose = () => {
            this.close();
        };
    }

    /** Calls made in one task share a batch. */
    call(target: string, method: string, args: readonly Value[], stream = false): Promise<Value> {
        return new Promise((resolve, reject) => {
            if (this.isClosed) throw new LokaError("unavailable", "the link is down");
            if (this.waiters.size >= CALLS_IN_FLIGHT_MAX)
                throw new LokaError("busy", `${CALLS_IN_FLIGHT_MAX} calls are in flight already`);

            const id = ++this.lastId;
            const call = { id, target, method, stream, timeoutMs: TIMEOUT_MS };
            if (this.unsent.push({ ...call, arguments: encode(args) }) === 1)
                queueMicrotask(() => {
                    this.flush();
                });
            const timer = setTimeout(() => {
                this.abandon(id, `${target} did not answer '${method}' in time`);
            }, TIMEOUT_MS + GRACE_MS);
            this.waiters.set(id, { resolve, reject, timer });
        });
    }

    /** Closes the link if the bridge stays silent. A browser alone takes minutes to notice. */
    probe(): void {
        const heardBefore = this.heardCount;
        this.call("/bridge", "time", []).catch(() => {
            if (this.heardCount === heardBefore) this.close();
        });
    }

    close(): void {
        if (this.isClosed) return;
        this.isClosed = true;
        this.socket.close();
        for (const id of this.waiters.keys()) this.abandon(id, "the link went down");
        this.handlers.closed();
    }

    private flush(): void {
        if (this.socket.readyState !== WebSocket.OPEN || this.unsent.length === 0) return;
        this.socket.send(encodeCalls(this.unsent));
        this.unsent = [];
    }

    private receive(bytes: Uint8Array): void {
        this.heardCount++;
        const { replies, frames } = decodeBatch(bytes);
        for (const frame of frames) this.handlers.frame(frame);
        for (const reply of replies) this.answer(reply);
    }

    private answer({ id, status, value }: Reply): void {
        const waiter = this.take(id);
        if (status === 0) waiter?.resolve(value);
        else waiter?.reject(new LokaError(statusName(status), asText(value, statusName(status))));
    }

    private abandon(id: bigint, message: string): void {
        const wasSent = this.unsent.every((call) => call.id !== id);
        this.unsent = this.unsent.filter((call) => call.id !== id);
        this.take(id)?.reject(new LokaError(wasSent ? "unknown" : "unavailable", message));
    }

    private take(id: bigint): Waiter | undefined {
        const waiter = this.waiters.get(id);
        this.waiters.delete(id);
        clearTimeout(waiter?.timer);
        return waiter;
    }
}
