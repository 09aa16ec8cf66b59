#include "history.h"

#include "base/log.h"
#include "value/pack.h"

history_t *history_new(sim_t *sim)
{
    history_t *history = LOKA_NEW(history_t);
    history->sim = sim;
    history->count = 1;
    return history;
}

void history_destroy(history_t *history)
{
    for (size_t i = 0; i < history->count; i++)
        free(history->seen[i].items);
    free(history);
}

static size_t seen_count(const history_t *history, int entity)
{
    return entity >= 0 && entity < LASTING ? history->seen[history->births[entity]].count : 0;
}

uint16_t history_begin(history_t *history, call_kind_t kind, int client, int entity, int relayed_to)
{
    uint16_t number = (uint16_t)history->count;
    history->calls[history->count++] =
        (call_t){ kind, client, entity, .least = seen_count(history, entity) };
    if (kind == RELAY)
        history->calls[history->count++] =
            (call_t){ RELAYED, client, relayed_to, .least = seen_count(history, relayed_to) };
    if (kind == CREATE && entity < LASTING)
        history->births[entity] = number;
    history->open++;
    return number;
}

static bool cannot_have_run(const call_t *call)
{
    return call->has_ended && call->status != LOKA_OK && call->status != LOKA_UNKNOWN;
}

static bool was_answered(const call_t *call)
{
    return call->has_ended && call->status == LOKA_OK;
}

/* Only a call that ended as `unknown` may run late. */
static void check_order(history_t *history, size_t birth, uint16_t number)
{
    const call_t *call = &history->calls[number];
    if (call->kind == RELAYED || (call->has_ended && call->status == LOKA_UNKNOWN))
        return;
    LOKA_EACH (earlier, history->seen[birth]) {
        const call_t *other = &history->calls[*earlier];
        if (*earlier > number && other->kind != RELAYED && other->client == call->client)
            sim_fail(history->sim, "call %u ran before call %u of the same client", *earlier,
                     number);
    }
}

static void take_run(history_t *history, size_t birth, uint16_t number)
{
    call_t *call = &history->calls[number];
    if (call->has_run)
        sim_fail(history->sim, "call %u ran twice", number);
    if (cannot_have_run(call))
        sim_fail(history->sim, "call %u ran, yet ended as %s", number,
                 loka_status_name(call->status));
    check_order(history, birth, number);
    call->has_run = true;
    call->place = history->seen[birth].count;
    LOKA_PUSH(history->seen[birth], number);
}

/* All answers of one entity must tell one history, which only grows. */
static void take_answer(history_t *history, uint16_t number, loka_value_t result)
{
    const call_t *call = &history->calls[number];
    size_t birth = (size_t)loka_value_int(loka_value_at(result, 0), 0);
    loka_slice_t calls = loka_value_slice(loka_value_at(result, 1));
    size_t count = calls.size / sizeof(uint16_t);
    uint16_t ran = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(&ran, (const uint8_t *)calls.data + i * sizeof ran, sizeof ran);
        if (i == history->seen[birth].count)
            take_run(history, birth, ran);
        else if (history->seen[birth].items[i] != ran)
            sim_fail(history->sim, "entity %d has told two histories, with call %u and call %u",
                     call->entity, history->seen[birth].items[i], ran);
    }
    if (count < call->least)
        sim_fail(history->sim, "entity %d has lost calls that it had acknowledged", call->entity);
    if (call->kind != PEEK && ran != number)
        sim_fail(history->sim, "call %u got the answer to call %u", number, ran);
}

static bool is_expected(const history_t *history, const call_t *call, loka_status_t status)
{
    if (status == LOKA_NO_ENTITY || status == LOKA_NAME_IN_USE)
        return call->entity >= LASTING;
    /* A migration may be asked of a node that has gone, or of an entity that is on its way. */
    if (call->kind == OTHER && (status == LOKA_NOT_FOUND || status == LOKA_BUSY))
        return true;
    return !history->sim->is_calm && (status == LOKA_UNKNOWN || status == LOKA_UNAVAILABLE);
}

void history_end(history_t *history, uint16_t number, loka_status_t status, loka_value_t result)
{
    call_t *call = &history->calls[number];
    if (call->has_ended)
        sim_fail(history->sim, "call %u ended twice", number);
    if (status != LOKA_OK && !is_expected(history, call, status))
        sim_fail(history->sim, "call %u (kind %d, entity %d) ended as %s: %s", number, call->kind,
                 call->entity, loka_status_name(status), loka_value_text(result, ""));
    loka_log_line(LOKA_LOG_DEBUG, "call %u ends as %s", number, loka_status_name(status));
    history->open--;
    history->answered += status == LOKA_OK;
    history->unknown += status == LOKA_UNKNOWN;
    call->has_ended = true;
    call->status = status;
    if (call->kind == RELAY) {
        /* The outcome is that of the second call, and says little of the first. */
        call->status = status == LOKA_OK ? LOKA_OK : LOKA_UNKNOWN;
        call = &history->calls[++number];
        call->has_ended = true;
        call->status = status;
    }
    if (call->has_run && cannot_have_run(call))
        sim_fail(history->sim, "call %u ran, yet ended as %s", number, loka_status_name(status));
    if (status == LOKA_OK && call->kind < CREATE)
        take_answer(history, number, result);
}

void history_take_event(history_t *history, int64_t number)
{
    if (history->calls[number].was_announced)
        sim_fail(history->sim, "the event of call %d came twice", (int)number);
    history->calls[number].was_announced = true;
}

void history_check_store(history_t *history, const char *function, loka_slice_t request)
{
    static const char script[] =
        "local places = {} "
        "for _, key in ipairs(redis.call('KEYS', 'loka:[st][er][ra][vn]*')) do "
        "  for _, placement in ipairs(redis.call('HKEYS', key)) do "
        "    places[string.match(key, '%d+') .. ' ' .. placement] = true end end "
        "local names = redis.call('HGETALL', 'loka:names') "
        "for i = 1, #names, 2 do "
        "  local address = cmsgpack.unpack(names[i + 1]) "
        "  local place = address[1] .. ' ' .. address[3] "
        "  if not places[place] then return 'the name ' .. names[i] .. ' has no entity' end "
        "  places[place] = nil end "
        "return next(places) and 'the entity at ' .. next(places) .. ' has no name' or ''";
    static const char *const structural[] = { "creates", "destroys", "moves", "releases",
                                              "folded" };
    bool may_matter = !strcmp(function, "recover");
    for (size_t i = 0; i < LOKA_COUNT(structural); i++)
        may_matter |=
            memmem(request.data, request.size, structural[i], strlen(structural[i])) != NULL;
    if (!may_matter)
        return;
    redisReply *reply = redisCommand(history->sim->redis.commands, "EVAL %s 0", script);
    if (!reply || reply->len)
        sim_fail(history->sim, "%s", reply ? reply->str : "Redis has gone");
    freeReplyObject(reply);
}

static void check_relayed_order(history_t *history, const call_t *relayed)
{
    for (const call_t *other = history->calls + 1; other < history->calls + history->count; other++)
        if (other->kind == RELAYED && other->has_run && other->entity == relayed->entity &&
            other[-1].entity == relayed[-1].entity && other[-1].place > relayed[-1].place &&
            other->place < relayed->place)
            sim_fail(history->sim, "call %td overtook call %td from the same entity",
                     other - history->calls, relayed - history->calls);
}

void history_check_end(history_t *history)
{
    for (size_t number = 1; number < history->count; number++) {
        const call_t *call = &history->calls[number];
        if (call->entity >= LASTING || call->kind == PEEK || call->kind >= CREATE)
            continue;
        if (!call->has_run && (was_answered(call) || call->was_announced))
            sim_fail(history->sim, "call %zu was heard of, and is not stored", number);
        if (call->kind == RELAYED && call->has_run && !call[-1].has_run)
            sim_fail(history->sim, "call %zu left its sender, whose turn was lost", number);
        if (call->kind == RELAYED && was_answered(call))
            check_relayed_order(history, call);
    }
}
