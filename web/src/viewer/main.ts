import { Client } from "../client/client";
import { socketUrl, takeToken, tokenInAddress } from "../client/page";
import { reasonOf } from "../client/status";
import { element, Hud } from "./hud";
import { Stage } from "./stage";
import { Viewer } from "./viewer";

function start(hud: Hud, token: string): void {
    let stage: Stage;
    try {
        stage = new Stage(element("view") as HTMLCanvasElement, element("tags"));
    } catch (error) {
        hud.showDoor("This browser cannot show 3D", `Loka needs WebGL 2.\n${reasonOf(error)}`);
        return;
    }
    const client = new Client({ url: socketUrl(), token, avatar: true });
    Object.assign(window, { loka: new Viewer(client, stage, hud) });
}

// A new link pasted into this tab differs only after the `#`, which loads nothing by itself.
window.onhashchange = () => {
    if (tokenInAddress()) location.reload();
};

const hud = new Hud();
const token = takeToken();
if (token) start(hud, token);
else
    hud.showDoor(
        "You need a link to enter",
        "This address has no token. Open the whole link that “loka up” printed, or make one with “loka token visitor”.",
    );
