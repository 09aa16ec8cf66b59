#include "avatar.h"

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"

#include <stdio.h>

static const double timeout_s = 4;
static const double keep_every_s = 2; /* The `avatar` component gives up after 10 s. */

static const char *const colors[] = { "#e4572e", "#f3a712", "#76b041", "#17bebb",
                                      "#3f88c5", "#7d5ba6", "#e56399", "#2a9d8f" };

struct avatar {
    loka_courier_t *courier;
    size_t *count;
    char *name, *label;
    char environment[LOKA_NAME_MAX + 1];
    loka_pose_t pose;
    bool is_calling, is_released;
    bool is_missing; /* Known not to exist. */
    bool has_outcome;
    loka_status_t outcome;
    char *message;
    double keep_at_s;
};

static void call(avatar_t *avatar, const char *target, const char *method, loka_value_t arguments,
                 loka_on_result_t *then)
{
    avatar->is_calling = true;
    loka_courier_ask(avatar->courier, target, method, arguments, timeout_s, then, avatar);
}

static void on_destroyed(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    (void)error; /* With nobody to keep it, it ends by itself. */
    avatar_t *avatar = context;
    --*avatar->count;
    free(avatar->name);
    free(avatar->label);
    free(avatar->message);
    free(avatar);
}

/* Ends a call. False when the avatar was released meanwhile, and must not be touched. */
static bool goes_on(avatar_t *avatar)
{
    avatar->is_calling = false;
    if (!avatar->is_released)
        return true;
    if (avatar->is_missing)
        on_destroyed(avatar, loka_void(), NULL);
    else
        call(avatar, avatar->name, "destroy", loka_list(NULL, 0), on_destroyed);
    return false;
}

static void on_made(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    avatar_t *avatar = context;
    /* After `unknown`, the next `keep` finds out. */
    avatar->is_missing =
        error && error->status != LOKA_UNKNOWN && error->status != LOKA_NAME_IN_USE;
    if (error)
        loka_log_line(LOKA_LOG_DEBUG, "cannot make the avatar %s: %s", avatar->name,
                      error->message);
    if (!avatar->has_outcome) {
        avatar->has_outcome = true;
        avatar->outcome = error ? error->status : LOKA_OK;
        avatar->message = loka_heap_text(error ? error->message : "");
    }
    goes_on(avatar);
}

static void make(avatar_t *avatar)
{
    const char *color = colors[loka_hash(loka_slice_of(avatar->name)) % LOKA_COUNT(colors)];
    loka_value_t transform = LOKA_MAP_OF({ "position", loka_vec3(&avatar->pose.position) },
                                         { "rotation", loka_quat(&avatar->pose.rotation) });
    loka_value_t looks =
        LOKA_MAP_OF({ "owner", loka_text(avatar->name) }, { "label", loka_text(avatar->label) },
                    { "color", loka_text(color) });
    loka_value_t description =
        LOKA_MAP_OF({ "name", loka_text(avatar->name) }, { "in", loka_text(avatar->environment) },
                    { "transient", loka_bool(true) },
                    { "components", LOKA_MAP_OF({ "transform", transform }, { "avatar", looks }) });
    call(avatar, avatar->environment, "create", LOKA_LIST_OF(description), on_made);
}

static void on_spawn(void *context, loka_value_t result, const loka_error_t *error)
{
    avatar_t *avatar = context;
    if (!error) /* An environment need not be a space. */
        loka_value_vec3(result, &avatar->pose.position);
    if (goes_on(avatar))
        make(avatar);
}

static void on_kept(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    avatar_t *avatar = context;
    avatar->is_missing = error && error->status == LOKA_NO_ENTITY;
    if (goes_on(avatar) && avatar->is_missing)
        make(avatar);
}

avatar_t *avatar_new(const avatar_options_t *options)
{
    avatar_t *avatar = LOKA_NEW(avatar_t);
    avatar->courier = options->courier;
    avatar->count = options->count;
    avatar->name = loka_heap_text(options->name);
    avatar->label = loka_heap_text(options->label);
    avatar->is_missing = true;
    ++*avatar->count;
    avatar_remember(avatar, options->environment, (loka_pose_t){ .rotation.w = 1 });
    call(avatar, avatar->environment, "loka.get", LOKA_LIST_OF(loka_text("space.spawn")), on_spawn);
    return avatar;
}

void avatar_release(avatar_t **avatar)
{
    if (!*avatar)
        return;
    (*avatar)->is_released = true;
    if (!(*avatar)->is_calling)
        goes_on(*avatar);
    *avatar = NULL;
}

bool avatar_outcome(const avatar_t *avatar, loka_error_t *outcome)
{
    if (avatar->has_outcome)
        loka_error_set(outcome, avatar->outcome, "%s", avatar->message);
    return avatar->has_outcome;
}

void avatar_remember(avatar_t *avatar, const char *environment, loka_pose_t pose)
{
    snprintf(avatar->environment, sizeof avatar->environment, "%s", environment);
    avatar->pose = pose;
}

void avatar_run(avatar_t *avatar, double now_s)
{
    if (avatar->is_calling || now_s < avatar->keep_at_s)
        return;
    avatar->keep_at_s = now_s + keep_every_s;
    call(avatar, avatar->name, "keep", loka_list(NULL, 0), on_kept);
}
