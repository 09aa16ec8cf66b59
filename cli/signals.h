/* For commands that run until they are told to stop. */
#ifndef LOKA_CLI_SIGNALS_H
#define LOKA_CLI_SIGNALS_H

#include <stdbool.h>

/* The longest to sleep before looking again. */
#define SIGNALS_PATIENCE_S 0.1

/* From now on SIGINT, SIGTERM and SIGHUP only make signals_say_stop true. */
void signals_catch(void);
bool signals_say_stop(void);

#endif
