/* `loka replay`: reads a recording once to cast an entity for each source, and again to play it. */
#include "base/map.h"
#include "bus/bus.h"
#include "commands/commands.h"
#include "recording/file.h"
#include "signals.h"
#include "value/check.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

enum { IN_FLIGHT_MAX = 1024 };

typedef struct {
    const char *source, *environment; /* As recorded. */
    loka_value_t first_pose;          /* Void for a source that never moves. */
    const char *name;                 /* Of the entity that plays it. */
    bool is_stand_in;
} actor_t;

typedef struct {
    run_t *run;
    const char *environment; /* NULL to play each where it was. */
    double speed;
    loka_names_t actors;
    double first_s, started_s; /* The first entry's time, and the steady time when it played. */
    size_t played, failed;
    loka_error_t first_fault;
} replay_t;

static bool has_actor(const recorded_t *entry)
{
    return !recorded_is(entry, RECORDING_GAP) && !recorded_is(entry, LOKA_MARK_EVENT);
}

static loka_status_t list_source(void *context, const recorded_t *entry)
{
    replay_t *replay = context;
    loka_arena_t *arena = &replay->run->arena;
    if (!has_actor(entry))
        return LOKA_OK;
    actor_t *actor = loka_names_get(&replay->actors, entry->event.source);
    if (!actor) {
        actor = LOKA_ARENA_NEW(arena, actor_t, 1);
        *actor = (actor_t){ loka_arena_format(arena, "%s", entry->event.source),
                            loka_arena_format(arena, "%s", entry->event.environment) };
        loka_names_put(&replay->actors, actor->source, actor);
    }
    if (actor->first_pose.type == LOKA_VOID && recorded_is(entry, LOKA_POSE_EVENT))
        actor->first_pose = loka_value_clone(arena, entry->event.value);
    return LOKA_OK;
}

static loka_status_t make_stand_in(run_t *run, actor_t *actor, const char *environment)
{
    loka_value_t size = LOKA_LIST_OF(loka_float(0.2), loka_float(0.2), loka_float(0.2));
    loka_value_t body =
        LOKA_MAP_OF({ "transform", actor->first_pose }, { "shape", LOKA_MAP_OF({ "size", size }) });
    loka_value_t description = LOKA_MAP_OF(
        { "name", loka_text(actor->name) }, { "in", loka_text(environment) },
        { "transient", loka_bool(true) },
        { "components", actor->first_pose.type == LOKA_MAP ? body : loka_map(NULL, 0) });
    if (run_ask(run, *environment ? environment : "/nodes", "create", LOKA_LIST_OF(description),
                NULL) != LOKA_OK)
        return run_fail(run, "cannot make a stand-in for %s: %s", actor->source,
                        run->error.message);
    actor->is_stand_in = true;
    return LOKA_OK;
}

static loka_status_t cast(replay_t *replay, actor_t *actor)
{
    run_t *run = replay->run;
    const char *wanted = replay->environment;
    actor->name = wanted && !strcmp(actor->source, actor->environment) ? wanted : actor->source;
    loka_value_t found;
    loka_status_t status = run_ask(run, actor->name, "loka.describe", loka_void(), &found);
    /* Names are the whole world's, so one that is taken elsewhere needs another. */
    if (status == LOKA_OK && wanted && strcmp(actor->name, wanted) != 0 &&
        strcmp(text_of(found, "environment"), wanted) != 0) {
        actor->name = loka_arena_format(&run->arena, "%s@%s", actor->source, wanted);
        if (strlen(actor->name) > LOKA_NAME_MAX)
            actor->name = loka_arena_format(&run->arena, "%016" PRIx64,
                                            loka_hash(loka_slice_of(actor->name)));
        status = run_ask(run, actor->name, "loka.describe", loka_void(), NULL);
    }
    if (status != LOKA_NO_ENTITY)
        return status;
    return make_stand_in(run, actor, wanted ? wanted : actor->environment);
}

static void on_played(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    replay_t *replay = context;
    if (!error)
        replay->played++;
    else if (!replay->failed++)
        replay->first_fault = *error;
}

static loka_status_t wait_for_turn(replay_t *replay, const recorded_t *entry)
{
    loka_client_t *client = replay->run->remote.client;
    if (replay->started_s == 0) {
        replay->first_s = entry->time_s;
        replay->started_s = loka_clock_now().steady_s;
    }
    double due_s = replay->started_s + (entry->time_s - replay->first_s) / replay->speed;
    while (!signals_say_stop()) {
        double left_s = due_s - loka_clock_now().steady_s;
        if (left_s <= 0 && loka_client_in_flight(client) < IN_FLIGHT_MAX)
            return LOKA_OK;
        loka_client_poll(client,
                         left_s > 0 ? fmin(left_s, SIGNALS_PATIENCE_S) : SIGNALS_PATIENCE_S);
    }
    return run_fail(replay->run, "the replay was stopped before its end");
}

static loka_status_t play(void *context, const recorded_t *entry)
{
    replay_t *replay = context;
    loka_client_t *client = replay->run->remote.client;
    loka_value_t value = entry->event.value;
    const actor_t *actor = loka_names_get(&replay->actors, entry->event.source);
    if (recorded_is(entry, RECORDING_GAP)) {
        fprintf(stderr, "loka: a gap: %s\n", loka_value_text(value, ""));
        return LOKA_OK;
    }
    LOKA_TRY(wait_for_turn(replay, entry));
    if (recorded_is(entry, LOKA_MARK_EVENT))
        loka_client_call(client, "/nodes", "mark", LOKA_LIST_OF(value), on_played, replay);
    else if (!actor)
        return run_fail(replay->run, "the recording grew while it was being played");
    else if (recorded_is(entry, LOKA_POSE_EVENT))
        loka_client_call(
            client, actor->name, "move",
            LOKA_LIST_OF(loka_value_get(value, "position"), loka_value_get(value, "rotation")),
            on_played, replay);
    else
        loka_client_call(client, actor->name, "loka.produce",
                         LOKA_LIST_OF(loka_text(entry->event.event), value), on_played, replay);
    return LOKA_OK;
}

static loka_status_t perform(replay_t *replay, const char *path)
{
    run_t *run = replay->run;
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return run_fail(run, "%s is not a plain file", path);
    LOKA_TRY(recording_read(path, list_source, replay, &run->error));
    LOKA_TRY(run_connect(run));
    if (replay->environment)
        LOKA_TRY(loka_remote_check_environment(&run->remote, replay->environment));
    signals_catch();
    actor_t *actor;
    LOKA_NAMES_EACH (actor, &replay->actors)
        LOKA_TRY(cast(replay, actor));
    return recording_read(path, play, replay, &run->error);
}

static void dismiss(const replay_t *replay)
{
    loka_client_t *client = replay->run->remote.client;
    if (!client)
        return;
    const actor_t *actor;
    LOKA_NAMES_EACH (actor, &replay->actors)
        if (actor->is_stand_in && !run_option(replay->run, "keep"))
            loka_client_call(client, actor->name, "destroy", loka_void(), NULL, NULL);
    loka_client_finish(client);
}

loka_status_t act_replay(run_t *run)
{
    const char *speed = run_option(run, "speed");
    char *end = NULL;
    replay_t replay = { run, run_option(run, "env"), speed ? strtod(speed, &end) : 1 };
    if (!(replay.speed > 0) || (end && *end))
        return run_misused(run, "--speed must be a number above 0, or inf, not '%s'", speed);
    loka_status_t status = perform(&replay, run_word(run, 0));
    dismiss(&replay);
    loka_names_free(&replay.actors);
    LOKA_TRY(status);
    if (replay.failed)
        return run_fail(run, "%zu of %zu entries failed; the first: %s", replay.failed,
                        replay.failed + replay.played, replay.first_fault.message);
    fprintf(stderr, "replayed %zu %s\n", replay.played, plural(replay.played, "entry", "entries"));
    return LOKA_OK;
}
