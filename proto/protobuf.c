#include "protobuf.h"

typedef struct {
    loka_arena_t *arena;
    size_t room;
} budget_t;

static void *allocate(void *data, size_t size)
{
    budget_t *budget = data;
    if (size > budget->room)
        return NULL;
    budget->room -= size;
    return loka_arena_allocate(budget->arena, size);
}

static void keep(void *data, void *memory)
{
    (void)data;
    (void)memory;
}

void *loka_protobuf_decode(loka_arena_t *arena, const ProtobufCMessageDescriptor *type,
                           loka_slice_t bytes)
{
    budget_t budget = { arena, 32 * bytes.size + (64 << 10) };
    ProtobufCAllocator allocator = { allocate, keep, &budget };
    return protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
}

void loka_protobuf_append(loka_buffer_t *out, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    protobuf_c_message_pack(message, loka_buffer_extend(out, size));
}
