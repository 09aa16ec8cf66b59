/* Components: the attributes, methods and filters of one concept.
 *
 *     typedef struct { bool open; } door_t;
 *
 *     static loka_status_t door_toggle(loka_turn_t *turn)
 *     {
 *         door_t *door = loka_self(turn);
 *         door->open = !door->open;
 *         return loka_reply(turn, loka_bool(door->open));
 *     }
 *
 *     const loka_component_t door_component = {
 *         .name = "door",
 *         .size = sizeof(door_t),
 *         .attributes = { { LOKA_FIELD(door_t, open), .shared = true } },
 *         .methods = { { "toggle", door_toggle, .role = LOKA_VISITOR } },
 *     };
 *
 * A turn is one call, result or timer handled by one entity. It never blocks, and all that it does
 * takes effect together when it ends. When a handler returns an error, or any function here fails,
 * the turn changes nothing and sends only that error. Every pointer that a turn hands out dies with
 * the turn. */
#ifndef LOKA_COMPONENT_H
#define LOKA_COMPONENT_H

#include <loka/value.h>

typedef struct loka_turn loka_turn_t;
typedef struct loka_job loka_job_t;
typedef loka_status_t loka_handler_t(loka_turn_t *turn);

/* ---- Describing a component. Each list ends at its first entry with no name. ---- */

enum {
    LOKA_ATTRIBUTES_MAX = 64,
    LOKA_METHODS_MAX = 64,
    LOKA_FILTERS_MAX = 32,
    LOKA_EVENTS_MAX = 32,
    LOKA_JOBS_MAX = 8,
    LOKA_ARGUMENTS_MAX = 8,
    LOKA_COMPONENTS_MAX = 31, /* Of an entity's own, and again of those lent to it. */
};

/* What an attribute means to Loka itself. */
typedef enum {
    LOKA_PLAIN,
    LOKA_IS_POSITION, /* vec3, within the parent. Travels packed, with the rotation. */
    LOKA_IS_ROTATION, /* quat */
    LOKA_IS_SCALE,    /* vec3 */
    LOKA_IS_PARENT,   /* text: an entity in the same environment */
    LOKA_IS_SIZE,     /* vec3: the box round the entity, before scaling */
    LOKA_IS_HOLDER,   /* text: the visitor who may call LOKA_HOLDER methods */
} loka_meaning_t;

typedef struct {
    const char *name;
    size_t offset, size;
    loka_type_t type;
    bool shared; /* Every client that perceives the entity sees it. */
    bool live;   /* Changes often: when no caller waits, it is stored within a second. */
    loka_meaning_t meaning;
    const char *setter;  /* A method that takes the new value, in place of a plain write. */
    const char *choices; /* For text: all that it may be, such as "box|sphere". */
} loka_attribute_t;

/* A `const char *` or `loka_value_t` field may be given anything that outlives the turn's last
 * handler: a literal, an argument, or memory from loka_allocate. Text is never NULL when read. */
/* clang-format off */
#define LOKA_FIELD(owner, field)                                                                   \
    .name = #field, .offset = offsetof(owner, field), .size = sizeof(((owner *)0)->field),         \
    .type = _Generic(((owner *)0)->field,                                                          \
        bool: LOKA_BOOL, int32_t: LOKA_INT, int64_t: LOKA_INT,                                     \
        float: LOKA_FLOAT, double: LOKA_FLOAT, const char *: LOKA_TEXT,                            \
        loka_vec3_t: LOKA_VEC3, loka_quat_t: LOKA_QUAT, loka_pose_t: LOKA_POSE,                    \
        loka_value_t: LOKA_ANY)
/* clang-format on */

typedef struct {
    const char *name;
    loka_type_t type;
    bool optional; /* Void when left out. */
} loka_parameter_t;

/* A method ends a call. A filter sees it first, and lets it go on unless it replies or fails.
 * A method named "*" gets the calls that no other ends, as (method, arguments). */
typedef struct {
    const char *name;
    loka_handler_t *handler;
    loka_parameter_t arguments[LOKA_ARGUMENTS_MAX]; /* Checked and converted beforehand. */
    bool variadic;                                  /* Takes more, unchecked; filters always do. */
    loka_role_t role;
    const void *data; /* For loka_handler_data. */
} loka_method_t;

/* A user-defined type travels as a map, and its `shape` gives its name and fields, such as
 * "TrackData{x:float,y:float,z:float}".
 *
 * With `by_attribute`, `name` is an attribute of this component that says at run time which events
 * are meant: one name as text, or a list of names or of maps {name, type, shape}. */
typedef struct {
    const char *name;
    loka_type_t type;
    const char *shape;
    bool by_attribute;
} loka_event_type_t;

/* The handler gets the checked value as argument 0, and the producer as loka_caller. All the
 * consumers of one name on an entity run in one turn, in order. */
typedef struct {
    const char *name;
    loka_handler_t *handler;
    loka_type_t type; /* LOKA_ANY takes every value. */
    const char *shape;
    const void *data; /* For loka_handler_data. */
    bool by_attribute;
} loka_consumer_t;

typedef struct {
    const char *name;
    loka_status_t (*run)(loka_job_t *job); /* On a worker thread, with no access to the entity. */
    const char *then;                      /* The method that gets the result. */
    const char *progress;                  /* The method that gets the fraction done, if any. */
    const void *data;                      /* For loka_job_data. */
} loka_job_type_t;

typedef struct {
    const char *name;
    const char *summary;
    size_t size;         /* Of the struct that loka_self returns. */
    const void *initial; /* That struct's first content; NULL for zeros. */
    int precedence;      /* Higher goes first, within enforced, innate or imbued. */
    bool senses;         /* Uses loka_near, so turns wait until the node mirrors the environment. */
    bool outlasts_reset; /* Keeps its state and timers when `loka reset` starts the rest afresh. */
    loka_handler_t *attached; /* Once it is on the entity, with its attributes set. */
    loka_handler_t *detached; /* Before it comes off, or the entity is destroyed. */
    /* Frees what the struct's undeclared fields own, whenever that struct leaves a node. */
    void (*release)(void *self);
    loka_attribute_t attributes[LOKA_ATTRIBUTES_MAX];
    loka_method_t methods[LOKA_METHODS_MAX];
    /* Filters on `snapshot` and `restore` get a map, and keep in it what no attribute holds. */
    loka_method_t filters[LOKA_FILTERS_MAX];
    loka_event_type_t produces[LOKA_EVENTS_MAX];
    loka_consumer_t consumes[LOKA_EVENTS_MAX];
    loka_job_type_t jobs[LOKA_JOBS_MAX];
} loka_component_t;

/* ---- Reading ---- */

/* This component's struct. Assignment is all that storing and sharing need. */
LOKA_API void *loka_self(loka_turn_t *turn);
/* An attribute of another component on this entity; void when it has none. */
LOKA_API loka_value_t loka_get(loka_turn_t *turn, const char *component, const char *attribute);
LOKA_API bool loka_has(loka_turn_t *turn, const char *component);
LOKA_API bool loka_responds(loka_turn_t *turn, const char *method);

LOKA_API loka_value_t loka_argument(loka_turn_t *turn, size_t index);
LOKA_API loka_value_t loka_arguments(loka_turn_t *turn);
LOKA_API const void *loka_handler_data(loka_turn_t *turn);

/* Each of these is "" when there is none. */
LOKA_API const char *loka_name(loka_turn_t *turn);
LOKA_API const char *loka_environment(loka_turn_t *turn);
LOKA_API const char *loka_caller(loka_turn_t *turn);
LOKA_API const char *loka_holder(loka_turn_t *turn);

LOKA_API loka_role_t loka_caller_role(loka_turn_t *turn);
/* True while a world file puts the entity where it belongs, so it takes no path there. */
LOKA_API bool loka_is_placing(loka_turn_t *turn);
/* Seconds since 1970. */
LOKA_API double loka_now(loka_turn_t *turn);
/* From 0 up to 1. */
LOKA_API double loka_random(loka_turn_t *turn);

/* Zeroed memory, and text, that last until the turn has ended. */
LOKA_API void *loka_allocate(loka_turn_t *turn, size_t size);
LOKA_API LOKA_PRINTF(2) const char *loka_format(loka_turn_t *turn, const char *format, ...);
LOKA_API LOKA_PRINTF(2) void loka_log(loka_turn_t *turn, const char *format, ...);

/* ---- Ending a call ---- */

LOKA_API loka_status_t loka_reply(loka_turn_t *turn, loka_value_t result);
LOKA_API LOKA_PRINTF(2) loka_status_t loka_refuse(loka_turn_t *turn, const char *format, ...);
LOKA_API LOKA_PRINTF(3) loka_status_t
    loka_fail(loka_turn_t *turn, loka_status_t status, const char *format, ...);

/* In a filter: the call that goes on. Under another name it starts again from the top. */
LOKA_API loka_status_t loka_pass(loka_turn_t *turn, const char *method, loka_value_t arguments);

/* Leaves the caller waiting. The ticket fits an attribute, and holds on any node. */
typedef int64_t loka_ticket_t;
LOKA_API loka_ticket_t loka_defer(loka_turn_t *turn);
LOKA_API loka_status_t loka_answer(loka_turn_t *turn, loka_ticket_t ticket, loka_value_t result);
LOKA_API loka_status_t loka_answer_error(loka_turn_t *turn, loka_ticket_t ticket,
                                         loka_status_t status, const char *message);

/* ---- Acting ---- */

/* Runs one of this entity's own methods now, filters and all. `result` may be NULL. */
LOKA_API loka_status_t loka_invoke(loka_turn_t *turn, const char *method, loka_value_t arguments,
                                   loka_value_t *result);

typedef struct {
    const char *to, *method;
    loka_value_t arguments; /* A list, or void. */
    const char *then;       /* This component's method that gets (result, context), if any. */
    loka_value_t context;
    bool answers;     /* In place of `then`: the outcome answers the call that is being handled. */
    double timeout_s; /* 10 by default. */
} loka_call_t;

LOKA_API loka_status_t loka_call(loka_turn_t *turn, const loka_call_t *call);
/* In a `then` method: why there is no result, or NULL when there is one. */
LOKA_API const loka_error_t *loka_failure(loka_turn_t *turn);

/* The event reaches this entity's own consumers, and those of connected ones, in later turns. */
LOKA_API loka_status_t loka_produce(loka_turn_t *turn, const char *event, loka_value_t value);
/* In a consumer: the event's name here, and how many of the producer's were lost just before it. */
LOKA_API const char *loka_event_name(loka_turn_t *turn);
LOKA_API int64_t loka_events_missed(loka_turn_t *turn);

/* Each of this component's methods has one timer; starting it again replaces it. */
LOKA_API loka_status_t loka_timer_start(loka_turn_t *turn, const char *method, double after_s);
LOKA_API loka_status_t loka_timer_repeat(loka_turn_t *turn, const char *method, double every_s);
LOKA_API loka_status_t loka_timer_stop(loka_turn_t *turn, const char *method);
LOKA_API bool loka_timer_is_running(loka_turn_t *turn, const char *method);

/* These change this entity once the call has been handled, as part of the same turn. They go
 * through the methods of the same names, so filters see them. `attributes` is a map, or void. */
LOKA_API loka_status_t loka_attach(loka_turn_t *turn, const char *component,
                                   loka_value_t attributes);
LOKA_API loka_status_t loka_detach(loka_turn_t *turn, const char *component);
LOKA_API loka_status_t loka_enter(loka_turn_t *turn, const char *environment);
LOKA_API loka_status_t loka_destroy(loka_turn_t *turn);

/* ---- Long jobs. One that has not ended when its entity moves or fails over starts again. ---- */

/* The job's `then` method gets (result, context). */
LOKA_API loka_status_t loka_job_start(loka_turn_t *turn, const char *job, loka_value_t input,
                                      loka_value_t context);
LOKA_API loka_value_t loka_job_input(loka_job_t *job);
LOKA_API const void *loka_job_data(loka_job_t *job);
LOKA_API loka_status_t loka_job_reply(loka_job_t *job, loka_value_t result);
LOKA_API LOKA_PRINTF(2) loka_status_t loka_job_refuse(loka_job_t *job, const char *format, ...);
/* False once nobody wants the result. */
LOKA_API bool loka_job_progress(loka_job_t *job, double fraction);

/* ---- Neighbours: the environment's shared state, on every node, at most a tick old. ---- */

typedef struct {
    const char *name;
    loka_pose_t pose; /* In the environment, through all parents. */
    loka_vec3_t scale;
    loka_vec3_t size; /* Scaled. */
    const char *parent;
    const void *source;
} loka_neighbour_t;

typedef struct {
    const loka_neighbour_t *items;
    size_t count;
} loka_neighbours_t;

/* The others whose bounding spheres come within `radius` of `centre`. */
LOKA_API loka_neighbours_t loka_near(loka_turn_t *turn, loka_vec3_t centre, double radius);
/* One member by name, near or far; NULL when there is none. */
LOKA_API const loka_neighbour_t *loka_neighbour(loka_turn_t *turn, const char *name);
/* A component's shared attributes as a map; void when the neighbour lacks it. */
LOKA_API loka_value_t loka_neighbour_get(loka_turn_t *turn, const loka_neighbour_t *neighbour,
                                         const char *component);

#endif
