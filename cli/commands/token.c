/* `loka token`. */
#include "base/map.h"
#include "bus/bus.h"
#include "columns.h"
#include "commands/commands.h"
#include "members.h"
#include "tokens.h"
#include "value/check.h"

#include <inttypes.h>
#include <time.h>

static const double longest_life_s = 100 * 365.25 * 86400;

/* The key itself is full of characters that shells interpret. */
static const char *id_of(run_t *run, const char *key)
{
    return loka_arena_format(&run->arena, "%012" PRIx64, loka_hash(loka_slice_of(key)) >> 16);
}

static bool read_moment(const char *text, double *moment_s)
{
    struct tm parts = { 0 };
    const char *end = strptime(text, "%Y-%m-%dT%H:%M:%S%z", &parts);
    long offset_s = parts.tm_gmtoff;
    int day = parts.tm_mday;
    *moment_s = (double)(timegm(&parts) - offset_s);
    return end && !*end && parts.tm_mday == day;
}

static loka_status_t read_expiry(run_t *run, const char *text, double *expires_s)
{
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {
        { "", 1 }, { "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 }, { "w", 604800 }
    };
    double now_s = loka_clock_now().wall_s;
    char *unit;
    double amount = strtod(text, &unit);
    bool is_read = read_moment(text, expires_s);
    for (size_t i = 0; i < LOKA_COUNT(units) && unit != text; i++) {
        if (!strcmp(unit, units[i].unit)) {
            *expires_s = now_s + amount * units[i].seconds;
            is_read = true;
        }
    }
    if (!is_read)
        return run_misused(
            run,
            "--expires takes a span such as 90s, 30m, 12h or 7d, or a moment such as "
            "2030-01-31T18:00:00Z, not '%s'",
            text);
    if (!(*expires_s > now_s && *expires_s < now_s + longest_life_s))
        return run_misused(run, "--expires must lie within the next 100 years, and '%s' does not",
                           text);
    return LOKA_OK;
}

static loka_status_t read_grant(run_t *run, grant_t *grant)
{
    *grant = (grant_t){ run_word(run, 0), run_option(run, "name"), run_option(run, "env") };
    if (strcmp(grant->role, "visitor") != 0 && strcmp(grant->role, "builder") != 0 &&
        strcmp(grant->role, "admin") != 0)
        return run_misused(run, "there is no role '%s'; the roles are visitor, builder and admin",
                           grant->role);
    if (run_option(run, "expires"))
        LOKA_TRY(read_expiry(run, run_option(run, "expires"), &grant->expires_s));
    if (grant->name)
        LOKA_TRY(loka_name_check(grant->name, &run->error));
    LOKA_TRY(run_connect(run));
    return grant->environment ? loka_remote_check_environment(&run->remote, grant->environment)
                              : LOKA_OK;
}

static loka_status_t issue(run_t *run)
{
    grant_t grant;
    loka_value_t status, entry;
    char token[LOKA_TOKEN_SIZE], key[LOKA_KEY_TEXT_SIZE];
    LOKA_TRY(read_grant(run, &grant));
    LOKA_TRY(run_ask(run, "/naming", "status", loka_void(), &status));
    LOKA_TRY(token_issue(&run->remote, &grant, token));
    const char *link = token_link(&run->arena, members_url(&run->arena, status), token);
    if (!link)
        fputs("No bridge is running, so there is no link to give.\n", stderr);
    if (!run_option(run, "json")) {
        puts(token);
        if (link)
            puts(link);
        return LOKA_OK;
    }
    LOKA_TRY(token_look_up(&run->remote, token, &entry));
    loka_token_key(token, key);
    entry = loka_value_with(&run->arena, entry, "id", loka_text(id_of(run, key)));
    entry = loka_value_with(&run->arena, entry, "token", loka_text(token));
    entry = loka_value_with(&run->arena, entry, "link", loka_text(link));
    loka_value_t bridge = loka_value_at(members_of_kind(&run->arena, status, "bridge"), 0);
    entry =
        loka_value_with(&run->arena, entry, "bridge", loka_value_get(bridge, "client_endpoint"));
    print_json(
        loka_value_with(&run->arena, entry, "bridge_key", loka_value_get(bridge, "client_key")));
    return LOKA_OK;
}

static const char *show_moment(run_t *run, loka_value_t grant, const char *key)
{
    time_t moment = (time_t)loka_value_number(loka_value_get(grant, key), 0);
    struct tm parts;
    char text[32] = "never";
    if (moment)
        strftime(text, sizeof text, "%FT%TZ", gmtime_r(&moment, &parts));
    return loka_arena_format(&run->arena, "%s", text);
}

static loka_status_t list(run_t *run, loka_value_t shelf)
{
    loka_value_t *grants = LOKA_ARENA_NEW(&run->arena, loka_value_t, shelf.count);
    for (size_t i = 0; i < shelf.count; i++)
        grants[i] = loka_value_with(&run->arena, shelf.entries[i].value, "id",
                                    loka_text(id_of(run, shelf.entries[i].key)));
    if (run_option(run, "json")) {
        print_json(loka_list(grants, shelf.count));
        return LOKA_OK;
    }
    columns_t columns = { 0 };
    loka_buffer_print(&columns.text, "ID\tROLE\tNAME\tENVIRONMENT\tCREATED\tEXPIRES\n");
    for (const loka_value_t *grant = grants; grant < grants + shelf.count; grant++)
        loka_buffer_print(&columns.text, "%s\t%s\t%s\t%s\t%s\t%s\n", text_of(*grant, "id"),
                          text_of(*grant, "role"),
                          loka_value_text(loka_value_get(*grant, "name"), "-"),
                          loka_value_text(loka_value_get(*grant, "environment"), "-"),
                          show_moment(run, *grant, "created"), show_moment(run, *grant, "expires"));
    columns_print(&columns);
    return LOKA_OK;
}

static loka_status_t revoke_tokens(run_t *run, loka_value_t shelf)
{
    const char *which = run_word(run, 1), *in_link = strstr(which, "#token=");
    char key[LOKA_KEY_TEXT_SIZE];
    loka_token_key(in_link ? in_link + strlen("#token=") : which, key);

    loka_definitions_t removals = { 0 };
    for (const loka_entry_t *entry = shelf.entries; entry < shelf.entries + shelf.count; entry++)
        if (!strcmp(entry->key, key) || !strcmp(id_of(run, entry->key), which) ||
            loka_value_equal(loka_value_get(entry->value, "name"), loka_text(which)))
            LOKA_PUSH(removals, (loka_definition_t){ "token", entry->key });
    size_t count = removals.count;
    if (!count)
        return run_fail(run, "no token matches '%s'; `loka token list` shows them", which);
    LOKA_TRY(loka_remote_define(&run->remote, &removals));
    fprintf(stderr, "Revoked %zu %s.\n", count, plural(count, "token", "tokens"));
    return LOKA_OK;
}

loka_status_t act_token(run_t *run)
{
    bool is_revoke = !strcmp(run_word(run, 0), "revoke");
    if (is_revoke && run->words.count == 1)
        return run_misused(run, "say which to revoke: a token, a link, an id or a name");
    if (!is_revoke && run->words.count == 2)
        return run_misused(run, "'%s' is one argument too many", run_word(run, 1));
    if (!is_revoke && strcmp(run_word(run, 0), "list") != 0)
        return issue(run);
    if (run_option(run, "name") || run_option(run, "env") || run_option(run, "expires"))
        return run_misused(run, "--name, --env and --expires are for a new token");

    loka_value_t shelf;
    LOKA_TRY(run_connect(run));
    LOKA_TRY(loka_remote_read(&run->remote, "token", &shelf));
    return is_revoke ? revoke_tokens(run, shelf) : list(run, shelf);
}
