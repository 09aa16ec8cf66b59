/* How things end: one set of codes for C, the wire, the command line and the browser. */
#ifndef LOKA_STATUS_H
#define LOKA_STATUS_H

#define LOKA_API __attribute__((visibility("default")))
#define LOKA_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* Every code but LOKA_OK and LOKA_UNKNOWN means that the call changed nothing. */
typedef enum {
    LOKA_OK,
    LOKA_REFUSED, /* The handler said no. */
    LOKA_NO_ENTITY,
    LOKA_NO_METHOD,
    LOKA_NOT_FOUND, /* No such component, attribute, kind, environment, node or file. */
    LOKA_BAD_ARGUMENT,
    LOKA_NAME_IN_USE,
    LOKA_FORBIDDEN,
    LOKA_BUSY, /* A queue is full; try later. */
    LOKA_TOO_LARGE,
    LOKA_UNAVAILABLE, /* It could not be delivered before its deadline. */
    LOKA_SUSPENDED,   /* The component crashed or hung a node. */
    LOKA_FAILED,
    LOKA_UNKNOWN, /* After a crash, a partition or the deadline: it runs at most once. */
} loka_status_t;

typedef struct {
    loka_status_t status;
    char message[1020];
} loka_error_t;

/* "no_entity", "unknown" and so on. */
LOKA_API const char *loka_status_name(loka_status_t status);

/* Fills `error`, which may be NULL, and returns `status`. The arguments may point into `error`. */
LOKA_API LOKA_PRINTF(3) loka_status_t
    loka_error_set(loka_error_t *error, loka_status_t status, const char *format, ...);

/* Who may call a method. Each of the first four may do all that those before it may. */
typedef enum {
    LOKA_VISITOR = 1,
    LOKA_HOLDER,  /* A visitor, while holding the entity. */
    LOKA_BUILDER, /* The default. Entities call each other as builders. */
    LOKA_ADMIN,
    LOKA_PRIVATE, /* Only the component's own timers, results and jobs. */
} loka_role_t;

LOKA_API const char *loka_role_name(loka_role_t role);

#endif
