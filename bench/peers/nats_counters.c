/* nats-counters URL COUNT BUFFER_BYTES: named counters behind one wildcard subscription. */
#include "nats_connect.h"

#include "base/map.h"
#include "base/memory.h"

#include <unistd.h>

static loka_names_t counters;

static int64_t total(void)
{
    int64_t sum = 0, *counter;
    LOKA_NAMES_EACH (counter, &counters)
        sum += *counter;
    return sum;
}

/* Adds to the counter that the subject names. Any other subject asks for the total. */
static void on_request(natsConnection *connection, natsSubscription *subscription, natsMsg *request,
                       void *context)
{
    (void)subscription, (void)context;
    int64_t *counter = loka_names_get(&counters, natsMsg_GetSubject(request)), amount = 0;
    if (natsMsg_GetDataLength(request) == sizeof amount)
        memcpy(&amount, natsMsg_GetData(request), sizeof amount);
    int64_t answer = counter ? *counter += amount : total();
    natsConnection_Publish(connection, natsMsg_GetReply(request), &answer, sizeof answer);
    natsMsg_Destroy(request);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    for (long i = strtol(argv[2], NULL, 10); i-- > 0;)
        loka_names_put(&counters, loka_heap_format("c.%ld", i), LOKA_NEW(int64_t));

    natsConnection *connection;
    natsSubscription *subscription;
    if (nats_connect(&connection, argv[1], (int)strtol(argv[3], NULL, 10)) != NATS_OK ||
        natsConnection_Subscribe(&subscription, connection, "c.*", on_request, NULL) != NATS_OK ||
        natsConnection_Flush(connection) != NATS_OK) {
        nats_PrintLastErrorStack(stderr);
        return 1;
    }
    fputs("ready\n", stderr);
    pause();
}
