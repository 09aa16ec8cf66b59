/** All that is written over the view. Every word from the world goes in as text. */
import { Signal } from "../client/signal";

const NOTICE_MS = 4000;
const HINT_MS = 20_000;

export interface Card {
    name: string;
    note: string;
    canLift: boolean;
    canIgnite: boolean;
}

export function element(id: string): HTMLElement {
    const found = document.getElementById(id);
    if (!found) throw new Error(`the page has no #${id}`);
    return found;
}

/** Leaves the page alone when nothing changes, since this runs every frame. */
function write(id: string, text: string): void {
    if (element(id).textContent !== text) element(id).textContent = text;
}

export class Hud {
    readonly ignitePressed = new Signal();
    /** 1 while Lift is held down, -1 for Lower, then 0. */
    readonly liftChanged = new Signal<[direction: number]>();

    private noticeTimer: number | undefined;
    private hintTimer: number | undefined;
    private hasEntered = false;

    constructor() {
        element("help").onclick = () => {
            this.showHint(element("hint").hidden);
        };
        element("dismiss").onclick = () => {
            this.showHint(false);
        };
        element("ignite").onclick = () => {
            this.ignitePressed.emit();
        };
        this.liftWith(element("lift"), 1);
        this.liftWith(element("lower"), -1);
    }

    /** Covers the view, to say why the visitor is not inside. */
    showDoor(title: string, text: string): void {
        write("door-title", title);
        write("door-text", text);
        element("door").hidden = false;
    }

    enter(): void {
        element("door").hidden = true;
        element("link").hidden = true;
        document.body.classList.remove("offline");
        if (this.hasEntered) return;
        this.hasEntered = true;
        this.showHint(true);
        this.hintTimer = setTimeout(() => {
            this.showHint(false);
        }, HINT_MS);
    }

    showOffline(reason: string): void {
        if (!this.hasEntered) this.showDoor("Cannot reach this world", `Trying again: ${reason}.`);
        write("link", "Connection lost. Reconnecting…");
        element("link").hidden = false;
        document.body.classList.add("offline");
    }

    showPlace(title: string, label: string, others: number): void {
        const company =
            others === 0 ? "nobody else here" : `${others} other${others > 1 ? "s" : ""} here`;
        if (element("title").textContent !== title) document.title = `${title} · Loka`;
        write("title", title);
        write("company", `${label} · ${company}`);
    }

    showCard(card: Card | undefined): void {
        element("card").hidden = !card;
        if (!card) return;
        write("card-name", card.name);
        write("card-note", card.note);
        element("lift").hidden = element("lower").hidden = !card.canLift;
        element("ignite").hidden = !card.canIgnite;
    }

    notify(text: string): void {
        write("notice", text);
        element("notice").hidden = false;
        clearTimeout(this.noticeTimer);
        this.noticeTimer = setTimeout(() => (element("notice").hidden = true), NOTICE_MS);
    }

    private showHint(isShown: boolean): void {
        clearTimeout(this.hintTimer);
        element("hint").hidden = !isShown;
    }

    private liftWith(button: HTMLElement, direction: number): void {
        button.onpointerdown = () => {
            this.liftChanged.emit(direction);
        };
        button.onpointerup = button.onpointerleave = () => {
            this.liftChanged.emit(0);
        };
    }
}
