/* Prints its details, and with --child keeps that shell command running. */
#include "base/log.h"
#include "service/child.h"
#include "service/service.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    const char *command = NULL, *greeting = NULL;
    long size;
    const loka_setting_t settings[] = {
        { "child", "COMMAND", "Keeps this running", NULL, &command },
        { "greeting", "TEXT", "Logs this", "hello", &greeting },
        { "shoe-size", "N", "Prints this", "40", .number = &size, .least = 1, .most = 50 },
        { NULL },
    };
    loka_service_t *service = loka_service_new(
        &(loka_service_options_t){ "echo", "Echoes.", settings, .publishes = true }, argc, argv);
    loka_child_t *child = NULL;
    if (command)
        child = loka_child_new(
            &(loka_child_options_t){ service->loop, (const char *[]){ "sh", "-c", command, NULL } },
            NULL);

    loka_log_line(LOKA_LOG_WARNING, "%s", greeting);
    char *json =
        loka_value_to_json(LOKA_MAP_OF({ "details", service->details }, { "size", loka_int(size) },
                                       { "child", loka_int(child ? loka_child_pid(child) : 0) }));
    puts(json);
    fflush(stdout);
    free(json);

    loka_service_run(service, &(loka_machine_t){ 0 });
    loka_child_destroy(&child);
    return loka_service_destroy(&service);
}
