#include "service/settings.h"

#include "base/memory.h"
#include "base/status.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>

enum { VARIABLE_MAX = 64 };

static const char *variable_of(const loka_setting_t *setting, char name[VARIABLE_MAX])
{
    snprintf(name, VARIABLE_MAX, "LOKA_%s", setting->flag);
    for (char *at = name; *at; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    return name;
}

static loka_status_t store_choice(const loka_setting_t *setting, const char *source,
                                  const char *value, loka_error_t *error)
{
    for (long i = 0; setting->choices[i]; i++)
        if (!strcmp(setting->choices[i], value)) {
            *setting->number = i;
            return LOKA_OK;
        }
    loka_buffer_t list = { 0 };
    for (const char *const *choice = setting->choices; *choice; choice++)
        loka_buffer_print(&list, "%s%s", !list.size ? "" : choice[1] ? ", " : " or ", *choice);
    loka_error_set(error, LOKA_BAD_ARGUMENT, "%s must be %s, not '%s'", source, list.data, value);
    loka_buffer_free(&list);
    return LOKA_BAD_ARGUMENT;
}

/* `source` is the flag or the variable, as the user wrote it. */
static loka_status_t store(const loka_setting_t *setting, const char *source, const char *value,
                           loka_error_t *error)
{
    if (!*value || !loka_text_is_valid(loka_slice_of(value)))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s must be UTF-8, and not empty", source);
    if (setting->text) {
        *setting->text = value;
        return LOKA_OK;
    }
    if (setting->choices)
        return store_choice(setting, source, value, error);
    char *end;
    errno = 0;
    long number = strtol(value, &end, 10);
    if (*end || errno || number < setting->least || number > setting->most)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "%s must be a whole number from %ld to %ld, not '%s'", source,
                              setting->least, setting->most, value);
    *setting->number = number;
    return LOKA_OK;
}

static const loka_setting_t *find(const loka_program_t *program, const char *word,
                                  loka_error_t *error)
{
    if (strncmp(word, "--", 2) != 0) {
        loka_error_set(error, LOKA_BAD_ARGUMENT, "unexpected argument '%s'", word);
        return NULL;
    }
    char flag[VARIABLE_MAX];
    snprintf(flag, sizeof flag, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    loka_suggestion_t suggestion = { flag };
    for (size_t i = 0; i < program->count; i++) {
        if (!strcmp(program->settings[i].flag, flag))
            return &program->settings[i];
        loka_suggestion_offer(&suggestion, program->settings[i].flag);
    }
    loka_error_set(error, LOKA_BAD_ARGUMENT, "there is no flag --%s%s", flag,
                   loka_suggestion_hint(&suggestion));
    return NULL;
}

/* Fills `given`, which is parallel to the settings. */
static loka_settings_outcome_t read_flags(const loka_program_t *program, int argc, char **argv,
                                          const char **given, loka_error_t *error)
{
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
            return LOKA_SETTINGS_WANT_HELP;
        if (!strcmp(argv[i], "--version"))
            return LOKA_SETTINGS_WANT_VERSION;
        const loka_setting_t *setting = find(program, argv[i], error);
        if (!setting)
            return LOKA_SETTINGS_WRONG_USAGE;
        const char *equals = strchr(argv[i], '=');
        if (!equals && i + 1 == argc) {
            loka_error_set(error, LOKA_BAD_ARGUMENT, "--%s needs a value", setting->flag);
            return LOKA_SETTINGS_WRONG_USAGE;
        }
        given[setting - program->settings] = equals ? equals + 1 : argv[++i];
    }
    return LOKA_SETTINGS_READ;
}

static loka_status_t settle(const loka_setting_t *setting, const char *given, loka_error_t *error)
{
    char source[VARIABLE_MAX];
    const char *inherited = getenv(variable_of(setting, source));
    if (!given && inherited && *inherited)
        return store(setting, source, inherited, error);
    snprintf(source, sizeof source, "--%s", setting->flag);
    const char *value = given ? given : setting->initial;
    return value ? store(setting, source, value, error) : LOKA_OK;
}

loka_settings_outcome_t loka_settings_read(const loka_program_t *program, int argc, char **argv,
                                           loka_error_t *error)
{
    const char **given = loka_heap_zeroed((program->count + 1) * sizeof *given);
    loka_settings_outcome_t outcome = read_flags(program, argc, argv, given, error);
    for (size_t i = 0; i < program->count && outcome == LOKA_SETTINGS_READ; i++)
        if (settle(&program->settings[i], given[i], error) != LOKA_OK)
            outcome = LOKA_SETTINGS_BAD_VALUE;
    free(given);
    return outcome;
}

void loka_settings_print_help(const loka_program_t *program, FILE *out)
{
    fprintf(out, "Usage: %s [FLAG...]\n\n%s\n\n", program->name, program->summary);
    for (size_t i = 0; i < program->count; i++) {
        const loka_setting_t *setting = &program->settings[i];
        char variable[VARIABLE_MAX];
        fprintf(out, "  --%s %s, or $%s\n      %s", setting->flag, setting->placeholder,
                variable_of(setting, variable), setting->help);
        if (setting->initial)
            fprintf(out, " (default: %s)", setting->initial);
        fputc('\n', out);
    }
    fputs("  --help, --version\n", out);
}
