/* What the two kinds of connection share: addresses, commands and the meaning of replies. */
#ifndef LOKA_STORE_DIALECT_H
#define LOKA_STORE_DIALECT_H

#include "base/arena.h"
#include "base/buffer.h"

#include <hiredis.h>

typedef struct {
    const char *path;        /* Of a Unix socket, or else */
    const char *host, *port; /* these. */
    const char *password;    /* May be NULL. */
    const char *label;       /* For messages, so without the password. */
} loka_redis_address_t;

loka_status_t loka_redis_address_parse(loka_arena_t *arena, const char *url,
                                       loka_redis_address_t *out, loka_error_t *error);

/* Each appends one command, as it goes on the wire. */
void loka_redis_write_call(loka_buffer_t *out, const char *function, const loka_slice_t *arguments,
                           size_t count);
void loka_redis_write_password(loka_buffer_t *out, const char *password);
void loka_redis_write_settings_query(loka_buffer_t *out);
void loka_redis_write_format_query(loka_buffer_t *out);
void loka_redis_write_functions(loka_buffer_t *out);

/* LOKA_OK unless the reply is an error: LOKA_UNAVAILABLE for one that passes, such as LOADING;
 * LOKA_REFUSED when a function says that this Redis cannot be used; or else LOKA_FAILED. */
loka_status_t loka_redis_check_reply(const redisReply *reply, loka_error_t *error);
/* The same for a function's reply, which must be one string. */
loka_status_t loka_redis_check_result(const redisReply *reply, loka_error_t *error);
/* LOKA_REFUSED, naming the setting, for a Redis that could lose what it has acknowledged. */
loka_status_t loka_redis_check_settings(const redisReply *reply, loka_error_t *error);
/* LOKA_REFUSED for data of a newer Loka, whose functions must not be replaced either. */
loka_status_t loka_redis_check_format(const redisReply *reply, loka_error_t *error);

#endif
