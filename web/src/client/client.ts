/**
 * A page's place in a world. It joins, and joins again for as long as its token is good.
 *
 *     const client = new Client({ url: socketUrl(), token });
 *     client.watch("hall").moved.on((entity) => console.log(entity.name, entity.body?.pose));
 *     client.stateChanged.on((state) => state.is === "online" && client.call("clicks", "add", 1));
 */
import { Link } from "./link";
import { Replica } from "./replica";
import { Signal } from "./signal";
import { isPassing, LokaError, reasonOf } from "./status";
import { asMap, asText, type Value } from "./value";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const PROBE_EVERY_MS = 3000;

export interface ClientOptions {
    url: URL;
    token: string;
    /** Asks the bridge for an avatar, which has the name in `Identity`. */
    avatar?: boolean;
}

export interface Identity {
    /** What components see as the caller. It changes with each new link. */
    name: string;
    label: string;
    role: string;
    /** Where to arrive. */
    environment: string;
}

export type ClientState =
    | { is: "connecting" }
    | { is: "online"; identity: Identity }
    /** Trying again. */
    | { is: "offline"; reason: string }
    /** For good: the token will not do. */
    | { is: "refused"; reason: string };

export class Client {
    state: ClientState = { is: "connecting" };
    readonly stateChanged = new Signal<[ClientState]>();
    /** An environment cannot be watched, and asking again would not help. */
    readonly watchFailed = new Signal<[environment: string, reason: string]>();

    private readonly replicas = new Map<string, Replica>();
    private link: Link;
    private retryMs = FIRST_RETRY_MS;

    constructor(private readonly options: ClientOptions) {
        this.link = this.connect();
        setInterval(() => {
            if (this.identity) this.link.probe();
        }, PROBE_EVERY_MS);
    }

    get identity(): Identity | undefined {
        return this.state.is === "online" ? this.state.identity : undefined;
    }

    /** Rejects with a LokaError. Nothing is kept for later: offline, it is `unavailable`. */
    call(target: string, method: string, ...args: Value[]): Promise<Value> {
        return this.send(target, method, args, false);
    }

    /** The same for one sample of many, such as a pose: its answer does not wait for the disk. */
    stream(target: string, method: string, ...args: Value[]): Promise<Value> {
        return this.send(target, method, args, true);
    }

    /** The replica lasts through reconnections. */
    watch(environment: string): Replica {
        const known = this.replicas.get(environment);
        if (known) return known;
        const replica = new Replica(environment);
        this.replicas.set(environment, replica);
        if (this.identity) void this.subscribe(replica, this.link);
        return replica;
    }

    unwatch(environment: string): void {
        this.replicas.get(environment)?.clear();
        if (!this.replicas.delete(environment)) return;
        // Should this fail, its frames are merely ignored.
        this.call("/bridge", "unwatch", environment).catch(() => undefined);
    }

    private async send(target: string, method: string, args: Value[], stream: boolean) {
        if (!this.identity) throw new LokaError("unavailable", "the link is down");
        return this.link.call(target, method, args, stream);
    }

    private connect(): Link {
        const link = new Link(this.options.url, {
            frame: (frame) => this.replicas.get(frame.environment)?.apply(frame),
            closed: () => {
                if (this.identity) this.retry("the link went down");
            },
        });
        void this.greet(link);
        return link;
    }

    private async greet(link: Link): Promise<void> {
        const { token, avatar = false } = this.options;
        let identity: Identity;
        try {
            identity = readIdentity(await link.call("/bridge", "hello", [token, { avatar }]));
        } catch (error) {
            link.close();
            if (isAboutToken(error)) this.enter({ is: "refused", reason: reasonOf(error) });
            else this.retry(reasonOf(error));
            return;
        }
        this.retryMs = FIRST_RETRY_MS;
        for (const replica of this.replicas.values()) void this.subscribe(replica, link);
        this.enter({ is: "online", identity });
    }

    private async subscribe(replica: Replica, link: Link): Promise<void> {
        try {
            await link.call("/bridge", "watch", [replica.environment]);
        } catch (error) {
            // Joining again is the one way to recover, whatever was missed.
            if (isPassing(error)) link.close();
            else this.watchFailed.emit(replica.environment, reasonOf(error));
        }
    }

    private retry(reason: string): void {
        // At random, so that a crowd does not come back all at once.
        setTimeout(() => (this.link = this.connect()), this.retryMs * (0.5 + Math.random() / 2));
        this.retryMs = Math.min(2 * this.retryMs, LONGEST_RETRY_MS);
        this.enter({ is: "offline", reason });
    }

    private enter(state: ClientState): void {
        this.state = state;
        this.stateChanged.emit(state);
    }
}

function isAboutToken(error: unknown): boolean {
    return error instanceof LokaError && ["forbidden", "bad_argument"].includes(error.status);
}

function readIdentity(value: Value): Identity {
    const { name, label, role, environment } = asMap(value);
    return {
        name: asText(name),
        label: asText(label),
        role: asText(role),
        environment: asText(environment),
    };
}
