import { Client } from "../client/client";
import { socketUrl, takeToken } from "../client/page";

const token = takeToken();
if (token) Object.assign(window, { loka: { client: new Client({ url: socketUrl(), token }) } });
