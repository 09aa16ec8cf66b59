/* protobuf-c on Loka's arenas and buffers. */
#ifndef LOKA_PROTO_PROTOBUF_H
#define LOKA_PROTO_PROTOBUF_H

#include "base/arena.h"
#include "base/buffer.h"

#include <protobuf-c/protobuf-c.h>

/* NULL when the bytes are malformed, or would take more than a fixed multiple of their size. */
void *loka_protobuf_decode(loka_arena_t *arena, const ProtobufCMessageDescriptor *type,
                           loka_slice_t bytes);
void loka_protobuf_append(loka_buffer_t *out, const ProtobufCMessage *message);

#endif
