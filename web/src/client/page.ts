/** What a page learns from its own address. */

const TOKEN_KEY = "loka.token";

/** The bridge's WebSocket, beside the page. */
export function socketUrl(): URL {
    const url = new URL("socket", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    return url;
}

/**
 * The token of the link that opened this tab. It leaves the address bar, where it would be seen
 * and copied, and is kept for reloads.
 */
export function takeToken(): string | undefined {
    const token = tokenInAddress();
    try {
        if (!token) return sessionStorage.getItem(TOKEN_KEY) ?? undefined;
        sessionStorage.setItem(TOKEN_KEY, token);
        history.replaceState(null, "", location.pathname + location.search);
    } catch {
        // Where storage is blocked, the address is all that a reload has.
    }
    return token;
}

export function tokenInAddress(): string | undefined {
    return new URLSearchParams(location.hash.slice(1)).get("token") ?? undefined;
}
