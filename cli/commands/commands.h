/* What each command in table.c does. */
#ifndef LOKA_CLI_COMMANDS_H
#define LOKA_CLI_COMMANDS_H

#include "command.h"
#include "world/world.h"

typedef loka_status_t act_t(run_t *run);

act_t act_new, act_check, act_apply, act_reset;               /* worlds.c */
act_t act_up, act_down, act_restore, act_backup;              /* lifecycle.c, backups.c */
act_t act_status, act_top;                                    /* status.c */
act_t act_logs;                                               /* logs.c */
act_t act_create, act_destroy, act_ls, act_get, act_set;      /* entities.c */
act_t act_where, act_attach, act_detach, act_enter, act_call; /* entities.c */
act_t act_connect, act_disconnect, act_emit, act_save;        /* connections.c */
act_t act_describe;                                           /* describe.c */
act_t act_call_stream;                                        /* stream.c */
act_t act_migrate, act_drain, act_scale, act_resume;          /* nodes.c */
act_t act_test;                                               /* test.c */
act_t act_token;                                              /* token.c */
act_t act_watch, act_record, act_mark;                        /* watching.c */
act_t act_replay, act_export;                                 /* replay.c, export.c */

/* Prints the faults and returns NULL, with the run's error empty, unless the world is sound. */
loka_world_t *read_world(run_t *run, const char *path, loka_value_t compiled);

#endif
