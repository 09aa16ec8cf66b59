#include "http.h"

#include "base/memory.h"
#include "web/pages.h"

#include <stdio.h>

enum { HEADER_MAX = 512, CHUNK_SIZE = 32 << 10, STALL_MAX_S = 20 };

static const char safe_headers[] =
    "Content-Security-Policy: default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Cache-Control: no-cache\r\n";

static const char foreign_host[] =
    "This bridge listens on loopback, and is not known by that name. Behind a proxy, start it with "
    "--origin.\n";

/* One that is too long reads as "?", which nothing allows. */
static const char *read_header(struct lws *wsi, enum lws_token_indexes name, char out[HEADER_MAX])
{
    out[0] = 0;
    return lws_hdr_copy(wsi, out, HEADER_MAX, name) < 0 ? "?" : out;
}

static bool write_bytes(struct lws *wsi, loka_slice_t bytes, enum lws_write_protocol kind)
{
    unsigned char padded[LWS_PRE + CHUNK_SIZE];
    memcpy(padded + LWS_PRE, bytes.data, bytes.size);
    return lws_write(wsi, padded + LWS_PRE, bytes.size, kind) >= 0;
}

static bool write_head(struct lws *wsi, const char *status, const char *type, size_t size,
                       const char *more_headers)
{
    char *head =
        loka_heap_format("HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s%s\r\n",
                         status, type, size, safe_headers, more_headers);
    bool is_written = write_bytes(wsi, loka_slice_of(head), LWS_WRITE_HTTP_HEADERS);
    free(head);
    return is_written;
}

/* Closes the connection, so that no body of the request needs reading. */
static int refuse(struct lws *wsi, const char *status, const char *reason)
{
    if (write_head(wsi, status, "text/plain; charset=utf-8", strlen(reason),
                   "Allow: GET, HEAD\r\nConnection: close\r\n"))
        write_bytes(wsi, loka_slice_of(reason), LWS_WRITE_HTTP_FINAL);
    return -1;
}

static const loka_page_t *find_page(const char *path)
{
    const loka_page_t *page = loka_pages;
    while (page->path && strcmp(page->path, path) != 0)
        page++;
    return page->path ? page : NULL;
}

int http_answer(struct lws *wsi, const origin_policy_t *policy, const char *path,
                loka_slice_t *unsent)
{
    char host[HEADER_MAX];
    if (!origin_allows_host(policy, read_header(wsi, WSI_TOKEN_HOST, host)))
        return refuse(wsi, "403 Forbidden", foreign_host);
    bool wants_body = lws_hdr_total_length(wsi, WSI_TOKEN_GET_URI) > 0;
    if (!wants_body && !lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI))
        return refuse(wsi, "405 Method Not Allowed", "Only GET and HEAD are served.\n");
    const loka_page_t *page = find_page(path);
    if (!page)
        return refuse(wsi, "404 Not Found", "There is no such page.\n");

    if (!write_head(wsi, "200 OK", page->type, *page->size, ""))
        return -1;
    if (!wants_body)
        return lws_http_transaction_completed(wsi) ? -1 : 0;
    *unsent = (loka_slice_t){ page->bytes, *page->size };
    lws_callback_on_writable(wsi);
    return 0;
}

int http_continue(struct lws *wsi, loka_slice_t *unsent)
{
    if (!unsent->data)
        return 0;
    bool is_last = unsent->size <= CHUNK_SIZE;
    loka_slice_t chunk = { unsent->data, is_last ? unsent->size : CHUNK_SIZE };
    *unsent = (loka_slice_t){ is_last ? NULL : (const char *)chunk.data + chunk.size,
                              unsent->size - chunk.size };
    if (!write_bytes(wsi, chunk, is_last ? LWS_WRITE_HTTP_FINAL : LWS_WRITE_HTTP))
        return -1;
    lws_set_timeout(wsi, PENDING_TIMEOUT_HTTP_CONTENT, STALL_MAX_S);
    if (is_last)
        return lws_http_transaction_completed(wsi) ? -1 : 0;
    lws_callback_on_writable(wsi);
    return 0;
}

int http_confirm_upgrade(struct lws *wsi, const origin_policy_t *policy, const char *protocol)
{
    char host_bytes[HEADER_MAX], origin[HEADER_MAX], path[HEADER_MAX];
    const char *host = read_header(wsi, WSI_TOKEN_HOST, host_bytes);
    if (!origin_allows_host(policy, host))
        return refuse(wsi, "403 Forbidden", foreign_host);
    if (strcasecmp(protocol, "websocket") != 0 ||
        strcmp(read_header(wsi, WSI_TOKEN_GET_URI, path), "/socket") != 0)
        return refuse(wsi, "404 Not Found", "The only upgrade is to a WebSocket, at /socket.\n");
    if (!origin_allows_page(policy, read_header(wsi, WSI_TOKEN_ORIGIN, origin), host))
        return refuse(wsi, "403 Forbidden",
                      "Pages from another origin may not connect, unless --origin lists it.\n");
    return 0;
}
