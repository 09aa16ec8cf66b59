/* A pattern can take exponential time, and nothing interrupts Lua's matcher. So each search is
 * first rehearsed here, where its steps are counted, and only then given to Lua, whose results and
 * errors stay exactly as its manual says. */
#include "lua/sandbox.h"

#include <ctype.h>

enum { CAPTURES_MAX = 32, NESTING_MAX = 250, STEPS_AT_ONCE = 1024 };

typedef struct {
    lua_State *lua;
    const char *text, *text_end, *pattern_end;
    int64_t steps;
    int nesting, capture_count;
    struct {
        const char *start, *end; /* No end while it is open; neither for a position. */
    } captures[CAPTURES_MAX];
    bool is_faulty; /* Lua will raise an error when it gets this far. */
} search_t;

static void count_steps(search_t *search, size_t steps)
{
    search->steps += (int64_t)steps;
    if (search->steps < STEPS_AT_ONCE)
        return;
    loka_lua_spend(search->lua, search->steps);
    search->steps = 0;
}

static const char *give_up(search_t *search)
{
    search->is_faulty = true;
    return NULL;
}

static bool is_in_class(int byte, int letter)
{
    static const char letters[] = "acdglpsuwx";
    static int (*const tests[])(int) = { isalpha, iscntrl, isdigit, isgraph, islower,
                                         ispunct, isspace, isupper, isalnum, isxdigit };
    const char *known = letter ? strchr(letters, tolower(letter)) : NULL;
    if (!known && tolower(letter) != 'z')
        return byte == letter;
    bool is_in = known ? tests[known - letters](byte) : !byte;
    return is_in != (bool)isupper(letter);
}

/* The item is one character, class or set. */
static bool accepts(search_t *search, const char *item, const char *item_end, char character)
{
    count_steps(search, 1 + (size_t)(item_end - item) / 4);
    const uint8_t *at = (const uint8_t *)item, *last = (const uint8_t *)item_end - 1;
    uint8_t byte = (uint8_t)character;
    if (*at != '[')
        return *at == '%' ? is_in_class(byte, at[1]) : *at == '.' || *at == byte;
    bool is_inverted = at[1] == '^', is_in = false;
    for (at += 1 + is_inverted; !is_in && at < last;) {
        int size = *at == '%' ? 2 : at[1] == '-' && at + 2 < last ? 3 : 1;
        is_in = size == 2 ? is_in_class(byte, at[1]) : *at <= byte && byte <= at[size - 1];
        at += size;
    }
    return is_in != is_inverted;
}

static const char *skip_item(search_t *search, const char *item)
{
    const char *at = item + 1 + (*item == '%');
    if (*item == '[') {
        at += *at == '^';
        do
            at += 1 + (*at == '%');
        while (at < search->pattern_end && *at != ']');
        count_steps(search, (size_t)(at++ - item) / 4);
    }
    return at <= search->pattern_end ? at : give_up(search);
}

/* Each of these returns where in the text the match ends, or NULL. */
static const char *match(search_t *search, const char *at, const char *pattern);

static const char *match_opening(search_t *search, const char *at, const char *rest)
{
    if (search->capture_count == CAPTURES_MAX)
        return give_up(search);
    bool is_position = *rest == ')';
    search->captures[search->capture_count].start = is_position ? NULL : at;
    search->captures[search->capture_count++].end = NULL;
    const char *end = match(search, at, rest + is_position);
    search->capture_count -= !end;
    return end;
}

static const char *match_closing(search_t *search, const char *at, const char *rest)
{
    int open = search->capture_count - 1;
    while (open >= 0 && (search->captures[open].end || !search->captures[open].start))
        open--;
    if (open < 0)
        return give_up(search);
    search->captures[open].end = at;
    const char *end = match(search, at, rest);
    if (!end)
        search->captures[open].end = NULL;
    return end;
}

static const char *match_balanced(search_t *search, const char *at, const char *pair)
{
    if (pair + 2 > search->pattern_end)
        return give_up(search);
    if (*at != pair[0])
        return NULL;
    for (size_t open = 1; ++at < search->text_end;) {
        count_steps(search, 1);
        if (*at != pair[1])
            open += *at == pair[0];
        else if (!--open)
            return at + 1;
    }
    return NULL;
}

static const char *match_again(search_t *search, const char *at, int capture)
{
    if (capture < 0 || capture >= search->capture_count)
        return give_up(search);
    const char *start = search->captures[capture].start, *end = search->captures[capture].end;
    if (!end)
        return start ? give_up(search) : NULL;
    size_t size = (size_t)(end - start);
    count_steps(search, size / 32);
    return size <= (size_t)(search->text_end - at) && !memcmp(start, at, size) ? at + size : NULL;
}

/* %b, %f and %1, none of which is ever tried in a second way. Moves `*pattern` past it. */
static const char *match_special(search_t *search, const char *at, const char **pattern)
{
    const char *rest = *pattern += 2;
    if (rest[-1] == 'b') {
        *pattern += 2;
        return match_balanced(search, at, rest);
    }
    if (rest[-1] != 'f')
        return match_again(search, at, rest[-1] - '1');
    if (*rest != '[' || !(*pattern = skip_item(search, rest)))
        return give_up(search);
    bool was_inside = accepts(search, rest, *pattern, at > search->text ? at[-1] : 0);
    return !was_inside && accepts(search, rest, *pattern, *at) ? at : NULL;
}

/* The item has matched once at `at`, and `suffix` says how often it may. */
static const char *match_repeats(search_t *search, const char *at, const char *item,
                                 const char *suffix)
{
    const char *end = NULL;
    if (*suffix == '-') {
        while (!(end = match(search, at, suffix + 1)) && !search->is_faulty &&
               at < search->text_end && accepts(search, item, suffix, *at))
            at++;
        return end;
    }
    size_t most = 1, least = *suffix == '+';
    while (at + most < search->text_end && accepts(search, item, suffix, at[most]))
        most++;
    for (size_t taken = most + 1; !end && !search->is_faulty && taken-- > least;)
        end = match(search, at + taken, suffix + 1);
    return end;
}

static const char *match_items(search_t *search, const char *at, const char *pattern)
{
    while (at && !search->is_faulty && pattern < search->pattern_end) {
        count_steps(search, 1);
        if (*pattern == '(' || *pattern == ')')
            return (*pattern == '(' ? match_opening : match_closing)(search, at, pattern + 1);
        if (*pattern == '$' && pattern + 1 == search->pattern_end)
            return at == search->text_end ? at : NULL;
        if (*pattern == '%' && pattern[1] && strchr("bf0123456789", pattern[1])) {
            at = match_special(search, at, &pattern);
            continue;
        }
        const char *suffix = skip_item(search, pattern), *end;
        if (!suffix)
            return NULL;
        bool is_accepted = at < search->text_end && accepts(search, pattern, suffix, *at);
        bool is_optional = *suffix == '?' || *suffix == '*' || *suffix == '-';
        if (is_accepted && *suffix == '?' && (end = match(search, at + 1, suffix + 1)))
            return end;
        if (is_accepted && (*suffix == '*' || *suffix == '+' || *suffix == '-'))
            return match_repeats(search, at, pattern, suffix);
        if (!is_optional)
            at = is_accepted ? at + 1 : NULL;
        pattern = suffix + is_optional;
    }
    return search->is_faulty ? NULL : at;
}

static const char *match(search_t *search, const char *at, const char *pattern)
{
    if (search->nesting == NESTING_MAX)
        loka_lua_raise(search->lua, "pattern too complex");
    count_steps(search, 1);
    search->nesting++;
    const char *end = match_items(search, at, pattern);
    search->nesting--;
    return end;
}

typedef struct {
    lua_Integer from, most; /* The first position as Lua counts, and the matches wanted. */
    bool can_anchor;
    size_t steps_each;
} scan_t;

static size_t offset_of(lua_Integer position, size_t size)
{
    if (position > 0)
        return (size_t)position - 1;
    return !position || position < -(lua_Integer)size ? 0 : size - (size_t)-position;
}

/* Looks for the second argument in the first. */
static void rehearse(lua_State *lua, scan_t scan)
{
    size_t size, pattern_size;
    search_t search = { lua, luaL_checklstring(lua, 1, &size) };
    const char *pattern = luaL_checklstring(lua, 2, &pattern_size), *last_end = NULL;
    search.text_end = search.text + size;
    search.pattern_end = pattern + pattern_size;
    bool is_anchored = scan.can_anchor && *pattern == '^';
    for (size_t at = offset_of(scan.from, size); at <= size && scan.most > 0;) {
        search.capture_count = 0;
        const char *end = match(&search, search.text + at++, pattern + is_anchored);
        if (end && end != last_end) {
            count_steps(&search, scan.steps_each);
            at = (size_t)((last_end = end) - search.text);
            scan.most--;
        }
        if (is_anchored || search.is_faulty)
            break;
    }
    loka_lua_spend(lua, search.steps);
}

static int match_first(lua_State *lua)
{
    rehearse(lua, (scan_t){ luaL_optinteger(lua, 3, 1), 1, .can_anchor = true });
    return loka_lua_call_wrapped(lua);
}

static int find_first(lua_State *lua)
{
    size_t size, wanted_size;
    const char *text = luaL_checklstring(lua, 1, &size);
    const char *wanted = luaL_checklstring(lua, 2, &wanted_size);
    bool is_plain = true;
    for (size_t i = 0; is_plain && i < wanted_size; i++)
        is_plain = !wanted[i] || !strchr("^$*+?.([%-", wanted[i]);
    if (!is_plain && !lua_toboolean(lua, 4))
        return match_first(lua);

    /* Unlike Lua's own search, memmem takes linear time. */
    size_t from = offset_of(luaL_optinteger(lua, 3, 1), size);
    loka_lua_spend(lua, 1);
    const char *found = from <= size ? memmem(text + from, size - from, wanted, wanted_size) : NULL;
    if (!found) {
        lua_pushnil(lua);
        return 1;
    }
    lua_pushinteger(lua, found - text + 1);
    lua_pushinteger(lua, found - text + (lua_Integer)wanted_size);
    return 2;
}

/* Past its last match, Lua's iterator would search the rest of the text at every call. */
static int match_next(lua_State *lua)
{
    if (lua_isnil(lua, lua_upvalueindex(1)))
        return 0;
    loka_lua_spend(lua, 1);
    lua_settop(lua, 0);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_call(lua, 0, LUA_MULTRET);
    if (!lua_gettop(lua)) {
        lua_pushnil(lua);
        lua_replace(lua, lua_upvalueindex(1));
    }
    return lua_gettop(lua);
}

static int match_each(lua_State *lua)
{
    rehearse(lua, (scan_t){ luaL_optinteger(lua, 3, 1), LUA_MAXINTEGER });
    loka_lua_call_wrapped(lua);
    lua_pushcclosure(lua, match_next, 1);
    return 1;
}

/* Its upvalue is the table or function that gsub was given. */
static int look_up(lua_State *lua)
{
    loka_lua_spend(lua, 1);
    if (lua_istable(lua, lua_upvalueindex(1))) {
        lua_settop(lua, 1);
        lua_gettable(lua, lua_upvalueindex(1));
        return 1;
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

static int substitute(lua_State *lua)
{
    if (lua_istable(lua, 3) || lua_iscfunction(lua, 3)) {
        lua_pushvalue(lua, 3);
        lua_pushcclosure(lua, look_up, 1);
        lua_replace(lua, 3);
    }
    size_t steps_each = lua_type(lua, 3) == LUA_TSTRING ? lua_rawlen(lua, 3) : 1;
    rehearse(lua, (scan_t){ 1, luaL_optinteger(lua, 4, LUA_MAXINTEGER), true, steps_each });
    return loka_lua_call_wrapped(lua);
}

void loka_lua_meter_patterns(lua_State *lua)
{
    loka_lua_wrap(lua, "find", find_first);
    loka_lua_wrap(lua, "match", match_first);
    loka_lua_wrap(lua, "gmatch", match_each);
    loka_lua_wrap(lua, "gsub", substitute);
}
