/* Takes its node down, from a timer or a job, both of which failover would run again. */
#include <loka/component.h>

#ifdef MENDED
static int *volatile nowhere = &(int){ 1 };
#else
static int *volatile nowhere;
#endif
static volatile bool forever = true;

static loka_status_t faulty_plant(loka_turn_t *turn)
{
    const char *fault = loka_argument(turn, 0).text;
    if (!strcmp(fault, "botch"))
        return loka_job_start(turn, fault, loka_void(), loka_void());
    return loka_timer_start(turn, fault, 0.2);
}

static loka_status_t faulty_crash(loka_turn_t *turn)
{
    return loka_reply(turn, loka_int(*nowhere));
}

static loka_status_t faulty_hang(loka_turn_t *turn)
{
    while (forever)
        continue;
    return loka_reply(turn, loka_void());
}

static loka_status_t botch(loka_job_t *job)
{
    return loka_job_reply(job, loka_int(*nowhere));
}

static loka_status_t faulty_ping(loka_turn_t *turn)
{
    return loka_reply(turn, loka_void());
}

static loka_status_t faulty_forbid(loka_turn_t *turn)
{
    return loka_refuse(turn, "no counting here");
}

const loka_component_t faulty_component = {
    .name = "faulty",
    .methods = { { "plant", faulty_plant, { { "fault", LOKA_TEXT } } },
                 { "crash", faulty_crash },
                 { "hang", faulty_hang },
                 { "ping", faulty_ping, .variadic = true },
                 { "add", faulty_forbid, .variadic = true } },
    .jobs = { { "botch", botch, "ping" } },
};
