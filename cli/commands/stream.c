/* `loka call -`: calls from standard input, pipelined, with their outcomes in the same order. */
#include "commands/commands.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    WINDOW = LOKA_CLIENT_WINDOW,
    READ_SIZE = 64 << 10,
    LINE_SIZE_MAX = 4 * LOKA_VALUE_MAX,
    POLL_MS = 100,
};

typedef struct {
    bool is_done, has_failed;
    char *json; /* The result, or the whole of an error. */
} slot_t;

typedef struct {
    loka_client_t *client;
    slot_t slots[WINDOW];
    size_t started, printed, failed;
    loka_buffer_t input;
    size_t taken, searched; /* Offsets into the input: the next line, and how far it has no end. */
    bool has_ended, is_skipping;
} stream_t;

static void on_reply(void *context, loka_value_t result, const loka_error_t *error)
{
    loka_value_t shown = !error
                             ? result
                             : LOKA_MAP_OF({ "error", loka_text(loka_status_name(error->status)) },
                                           { "message", loka_text(error->message) });
    *(slot_t *)context = (slot_t){ true, error != NULL, loka_value_to_json(shown) };
}

static loka_status_t parse(loka_slice_t line, loka_value_t *call, loka_error_t *error)
{
    if (line.size > LINE_SIZE_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "a line can be %d MiB at most",
                              LINE_SIZE_MAX >> 20);
    LOKA_TRY(loka_value_from_json(line.data, line.size, call, error));
    if (loka_value_at(*call, 0).type != LOKA_TEXT || loka_value_at(*call, 1).type != LOKA_TEXT)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "a line must be [\"name\", \"method\", arguments...]");
    return LOKA_OK;
}

static bool is_blank(loka_slice_t line)
{
    const char *text = line.data;
    for (size_t i = 0; i < line.size; i++)
        if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r')
            return false;
    return true;
}

static void start(stream_t *stream, loka_slice_t line)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!stream->started && line.size >= 3 && !memcmp(line.data, byte_order_mark, 3))
        line = (loka_slice_t){ (const char *)line.data + 3, line.size - 3 };
    if (is_blank(line))
        return;
    slot_t *slot = &stream->slots[stream->started++ % WINDOW];
    loka_value_t call = loka_void();
    loka_error_t error;
    if (parse(line, &call, &error) == LOKA_OK)
        loka_client_call(stream->client, call.items[0].text, call.items[1].text,
                         loka_list(call.items + 2, call.count - 2), on_reply, slot);
    else
        on_reply(slot, loka_void(), &error);
    loka_value_free(&call);
}

static bool has_room(const stream_t *stream)
{
    return stream->started - stream->printed < WINDOW;
}

/* A line that is too long gets its error at once, and the rest of it is skipped as it arrives. */
static void start_lines(stream_t *stream)
{
    const uint8_t *bytes = stream->input.data;
    size_t size = stream->input.size;
    while (stream->taken < size && has_room(stream)) {
        const uint8_t *newline = memchr(bytes + stream->searched, '\n', size - stream->searched);
        stream->searched = newline ? (size_t)(newline - bytes) : size;
        loka_slice_t line = { bytes + stream->taken, stream->searched - stream->taken };
        if (!newline && !stream->has_ended && line.size <= LINE_SIZE_MAX)
            return;
        if (!stream->is_skipping)
            start(stream, line);
        stream->is_skipping = !newline;
        stream->searched += newline != NULL;
        stream->taken = stream->searched;
    }
}

static void print_outcomes(stream_t *stream)
{
    for (slot_t *slot; (slot = &stream->slots[stream->printed % WINDOW])->is_done;
         stream->printed++) {
        fputs_unlocked(slot->has_failed ? "" : "{\"result\":", stdout);
        fputs_unlocked(slot->json, stdout);
        fputs_unlocked(slot->has_failed ? "\n" : "}\n", stdout);
        stream->failed += slot->has_failed;
        free(slot->json);
        *slot = (slot_t){ 0 };
    }
    fflush(stdout);
}

static bool read_input(stream_t *stream)
{
    loka_buffer_t *input = &stream->input;
    if (stream->taken) {
        memmove(input->data, input->data + stream->taken, input->size - stream->taken);
        input->size -= stream->taken;
        stream->searched -= stream->taken;
        stream->taken = 0;
    }
    ssize_t size = read(STDIN_FILENO, loka_buffer_extend(input, READ_SIZE), READ_SIZE);
    input->size -= READ_SIZE - (size > 0 ? (size_t)size : 0);
    stream->has_ended = size == 0;
    return size >= 0 || errno == EINTR || errno == EAGAIN;
}

static loka_status_t pump(run_t *run, stream_t *stream)
{
    while (true) {
        start_lines(stream);
        loka_client_poll(stream->client, 0);
        print_outcomes(stream);
        bool has_lines = stream->searched < stream->input.size;
        if (stream->has_ended && stream->taken == stream->input.size &&
            stream->printed == stream->started)
            return LOKA_OK;
        if (ferror(stdout))
            return run_fail(run, "cannot write the output");
        if (has_lines && has_room(stream))
            continue;

        struct pollfd sources[] = {
            { loka_client_descriptor(stream->client), POLLIN },
            { stream->has_ended || has_lines ? -1 : STDIN_FILENO, POLLIN },
        };
        poll(sources, LOKA_COUNT(sources), POLL_MS);
        if (sources[1].revents && !read_input(stream))
            return run_fail(run, "cannot read the calls: %s", strerror(errno));
    }
}

loka_status_t act_call_stream(run_t *run)
{
    LOKA_TRY(run_connect(run));
    stream_t *stream = LOKA_NEW(stream_t);
    stream->client = run->remote.client;
    loka_status_t status = pump(run, stream);
    loka_client_finish(stream->client);
    print_outcomes(stream);
    if (status == LOKA_OK && stream->failed)
        status = run_fail(run, "%zu of %zu calls failed", stream->failed, stream->started);
    loka_buffer_free(&stream->input);
    free(stream);
    return status;
}
