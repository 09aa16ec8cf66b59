#include "signals.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t is_signalled;

static void on_signal(int number)
{
    (void)number;
    is_signalled = true;
}

void signals_catch(void)
{
    /* With no SA_RESTART, so that a write to a full pipe ends too. */
    struct sigaction action = { .sa_handler = on_signal }, before;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &before);
    if (before.sa_handler != SIG_IGN) /* As under nohup. */
        sigaction(SIGHUP, &action, NULL);
}

bool signals_say_stop(void)
{
    return is_signalled;
}
