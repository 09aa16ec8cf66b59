/* `loka export`: a recording as CSV. */
#include "commands/commands.h"
#include "recording/file.h"
#include "value/event.h"

#include <strings.h>

enum { POSE_NUMBERS = 7 };

/* Whether a spreadsheet would read it as a formula, a number, a date or a truth value. */
static bool needs_apostrophe(const char *text)
{
    const char *start = text + strspn(text, " \n");
    bool is_numeric = strpbrk(text, "0123456789") && !text[strspn(text, "0123456789 .,:/%$()eE+-")];
    return (*start && strchr("=+-@\t\r'", *start)) || is_numeric || !strcasecmp(text, "true") ||
           !strcasecmp(text, "false");
}

/* A semicolon or a tab is quoted too, since some spreadsheets split there. */
static void print_cell(const char *lead, const char *text)
{
    const char *quote = strpbrk(text, ",;\t\"\r\n") ? "\"" : "";
    printf(",%s%s", quote, lead);
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    fputs(quote, stdout);
}

static void print_text(const char *text)
{
    print_cell(needs_apostrophe(text) ? "'" : "", text);
}

/* JSON keeps text inside its quotes, so none of it is a formula. */
static void print_value(loka_value_t value)
{
    char *json = value.type == LOKA_VOID ? NULL : loka_value_to_json(value);
    print_cell("", json ? json : "");
    free(json);
}

static void print_heading(bool *has_heading)
{
    if (!*has_heading)
        puts("time,sample_time,source,event,marker,x,y,z,qx,qy,qz,qw,value");
    *has_heading = true;
}

static loka_status_t print_row(void *has_heading, const recorded_t *entry)
{
    const loka_watched_t *event = &entry->event;
    if (recorded_is(entry, RECORDING_GAP))
        fprintf(stderr, "loka: a gap: %s\n", loka_value_text(event->value, ""));
    print_heading(has_heading);
    if (entry->time_s == 0)
        return LOKA_OK; /* It was cut short before it had a clock. */

    double pose[POSE_NUMBERS];
    bool is_pose = loka_pose_numbers(event->value, pose);
    bool is_marker = recorded_is(entry, LOKA_MARK_EVENT) && event->value.type == LOKA_TEXT;
    printf("%.6f,%.6f", entry->time_s, event->time_s);
    print_text(event->source);
    print_text(event->event);
    print_text(is_marker ? event->value.text : "");
    for (size_t i = 0; i < POSE_NUMBERS; i++)
        print_value(is_pose ? loka_float(pose[i]) : loka_void());
    print_value(is_pose || is_marker ? loka_void() : event->value);
    putchar('\n');
    return LOKA_OK;
}

loka_status_t act_export(run_t *run)
{
    if (!run_option(run, "csv"))
        return run_misused(run, "say which format to export: --csv");
    bool has_heading = false;
    LOKA_TRY(recording_read(run_word(run, 0), print_row, &has_heading, &run->error));
    print_heading(&has_heading);
    return LOKA_OK;
}
