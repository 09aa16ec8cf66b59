/* Lua has no hook on assignment to an upvalue, so this looks for the instruction in a function's
 * compiled form. That finds it when the file loads, with its line, and costs a turn nothing. The
 * layout is that of lua_dump in Lua 5.4. */
#include "lua/sandbox.h"

_Static_assert(LUA_VERSION_NUM == 504, "the layout of a dump changes with Lua's version");

enum {
    HEADER_SIZE = 32,
    SET_UPVALUE = 10, /* The opcode. */
    UPVALUES_MAX = 256,
    ABSOLUTE_LINE = -128,
    TAG_INTEGER = 3,
    TAG_FLOAT = 19,
};

typedef struct {
    const uint8_t *at;
    int upvalue, line; /* Of the first assignment, counted from 1; 0 while there is none. */
} reader_t;

static size_t read_size(reader_t *reader)
{
    size_t size = 0;
    do
        size = size << 7 | (*reader->at & 0x7F);
    while (!(*reader->at++ & 0x80));
    return size;
}

static void skip_string(reader_t *reader)
{
    size_t size = read_size(reader);
    reader->at += size ? size - 1 : 0;
}

static void skip_constants(reader_t *reader)
{
    for (size_t count = read_size(reader); count; count--) {
        uint8_t tag = *reader->at++;
        if (tag == TAG_INTEGER || tag == TAG_FLOAT)
            reader->at += sizeof(lua_Integer);
        else if ((tag & 0x0F) == LUA_TSTRING)
            skip_string(reader);
    }
}

/* Reads all the debugging information, and returns the line of that instruction. */
static int read_line(reader_t *reader, int line, size_t instruction)
{
    size_t count = read_size(reader);
    const int8_t *steps = (const int8_t *)reader->at;
    reader->at += count;
    size_t from = 0;
    for (size_t anchors = read_size(reader); anchors; anchors--) {
        size_t anchor = read_size(reader), anchor_line = read_size(reader);
        if (anchor <= instruction) {
            from = anchor;
            line = (int)anchor_line;
        }
    }
    for (size_t i = from; i <= instruction && i < count; i++)
        line += steps[i] == ABSOLUTE_LINE ? 0 : steps[i];

    for (size_t locals = read_size(reader); locals; locals--) {
        skip_string(reader);
        read_size(reader);
        read_size(reader);
    }
    for (size_t names = read_size(reader); names; names--)
        skip_string(reader);
    return line;
}

/* `outer` says which of the outermost function's upvalues each of the enclosing function's is: 0
 * for none. It is NULL for the outermost itself. */
static void read_function(reader_t *reader, const uint8_t *outer)
{
    skip_string(reader);
    int first_line = (int)read_size(reader);
    read_size(reader);
    reader->at += 3;
    size_t count = read_size(reader);
    const uint8_t *code = reader->at;
    reader->at += count * sizeof(uint32_t);
    skip_constants(reader);

    uint8_t own[UPVALUES_MAX] = { 0 };
    for (size_t i = 0, upvalues = read_size(reader); i < upvalues; i++, reader->at += 3) {
        bool is_local_outside = reader->at[0];
        own[i] = !outer ? (uint8_t)(i + 1) : is_local_outside ? 0 : outer[reader->at[1]];
    }
    for (size_t inner = read_size(reader); inner; inner--)
        read_function(reader, own);

    size_t at = 0;
    int assigned = 0;
    for (; !assigned && at < count; at++) {
        uint32_t instruction;
        memcpy(&instruction, code + at * sizeof instruction, sizeof instruction);
        assigned = (instruction & 0x7F) == SET_UPVALUE ? own[instruction >> 16 & 0xFF] : 0;
    }
    int line = read_line(reader, first_line, at - 1);
    if (assigned && (!reader->upvalue || line < reader->line)) {
        reader->upvalue = assigned;
        reader->line = line;
    }
}

static int collect(lua_State *lua, const void *bytes, size_t size, void *dump)
{
    (void)lua;
    loka_buffer_append(dump, bytes, size);
    return 0;
}

void loka_lua_check_upvalues(lua_State *lua)
{
    loka_buffer_t dump = { 0 };
    lua_dump(lua, collect, &dump, false);
    reader_t reader = { dump.data + HEADER_SIZE };
    read_function(&reader, NULL);
    int64_t steps = (int64_t)dump.size / 8;
    loka_buffer_free(&dump);
    loka_lua_spend(lua, steps);
    if (!reader.upvalue)
        return;
    loka_run_of(lua)->line = reader.line;
    loka_lua_raise(lua,
                   "cannot assign to '%s', a local of the file, which every entity would share and "
                   "none would keep; make it an attribute",
                   lua_getupvalue(lua, -1, reader.upvalue));
}
