/* Answers HTTP requests: with a page, with a refusal, or by letting a WebSocket open. */
#ifndef LOKA_BRIDGE_HTTP_H
#define LOKA_BRIDGE_HTTP_H

#include "base/buffer.h"
#include "origin.h"

#include <libwebsockets.h>

/* Each returns what libwebsockets' callback must. `unsent` is the rest of the answer's body, and is
 * kept between the calls for one request. */
int http_answer(struct lws *wsi, const origin_policy_t *policy, const char *path,
                loka_slice_t *unsent);
int http_continue(struct lws *wsi, loka_slice_t *unsent);
int http_confirm_upgrade(struct lws *wsi, const origin_policy_t *policy, const char *protocol);

#endif
