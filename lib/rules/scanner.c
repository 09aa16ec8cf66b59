/* From text to tokens. */
#include "base/status.h"
#include "rules/syntax.h"

#include <ctype.h>

typedef struct {
    rules_file_t *file;
    const char *at, *line_start;
    uint32_t line;
    int conditionals;
    bool is_in_directive;
} scanner_t;

/* Without a byte-order mark, and with \n for each line end that the C compiler would count. */
static const char *plain_text(loka_arena_t *arena, loka_slice_t text)
{
    char *plain = loka_arena_copy(arena, text.data, text.size), *to = plain;
    for (const char *from = plain + (strncmp(plain, "\xEF\xBB\xBF", 3) ? 0 : 3); *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from == '\r' ? '\n' : *from;
    *to = 0;
    return plain;
}

static void advance(scanner_t *scanner, const char *to)
{
    for (; scanner->at < to; scanner->at++) {
        if (*scanner->at == '\n') {
            scanner->line++;
            scanner->line_start = scanner->at + 1;
        }
    }
}

/* The first `stop`, line end or NUL that has no backslash before it. */
static const char *find_unescaped(const char *at, char stop)
{
    while (*at && *at != stop && *at != '\n')
        at += at[0] == '\\' && at[1] && (stop || at[1] == '\n') ? 2 : 1;
    return at;
}

static bool is_letter(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

static void start_directive(scanner_t *scanner)
{
    const char *word = scanner->at + 1 + strspn(scanner->at + 1, " \t");
    scanner->conditionals += !strncmp(word, "if", 2) - !strncmp(word, "endif", 5);
    scanner->is_in_directive = true;
}

static loka_status_t scan_token(scanner_t *scanner)
{
    const char *at = scanner->at, *end = at + 1;
    if (*at == '#' && !scanner->is_in_directive) {
        start_directive(scanner);
    } else if (*at == '"' || *at == '\'') {
        end = find_unescaped(at + 1, *at);
        if (*end == *at)
            end++;
        else if (!scanner->is_in_directive && !scanner->conditionals)
            return rules_fail(scanner->file, scanner->line, "this %c is not closed", *at);
    } else if (is_letter(*at)) {
        while (is_letter(*end))
            end++;
        if (memmem(at, end - at, "\xC2\xA0", 2) && !scanner->conditionals)
            return rules_fail(scanner->file, scanner->line,
                              "this line has a no-break space, as web pages do; type a plain one");
    }
    if (!scanner->is_in_directive)
        LOKA_PUSH(scanner->file->tokens,
                  (rules_token_t){ at, end - at, scanner->line, at - scanner->line_start,
                                   is_letter(*at) && !isdigit((unsigned char)*at),
                                   scanner->conditionals > 0 });
    advance(scanner, end);
    return LOKA_OK;
}

static loka_status_t scan_next(scanner_t *scanner)
{
    const char *at = scanner->at;
    if (!strncmp(at, "/*", 2)) {
        const char *end = strstr(at + 2, "*/");
        if (!end)
            return rules_fail(scanner->file, scanner->line, "this comment is not closed");
        advance(scanner, end + 2);
    } else if (!strncmp(at, "//", 2)) {
        advance(scanner, find_unescaped(at, 0));
    } else if (!strncmp(at, "\\\n", 2)) {
        advance(scanner, at + 2);
    } else if (isspace((unsigned char)*at)) {
        scanner->is_in_directive &= *at != '\n';
        advance(scanner, at + 1);
    } else {
        return scan_token(scanner);
    }
    return LOKA_OK;
}

loka_status_t rules_scan(rules_file_t *file, loka_slice_t text)
{
    if (text.size > RULES_FILE_MAX)
        return rules_fail(file, 1, "the file is larger than %d MiB", RULES_FILE_MAX >> 20);
    if (memchr(text.data, 0, text.size))
        return rules_fail(file, 1, "the file has NUL bytes, as UTF-16 does; save it as UTF-8");
    file->source = plain_text(&file->arena, text);
    scanner_t scanner = { file, file->source, file->source, 1 };
    while (*scanner.at)
        LOKA_TRY(scan_next(&scanner));
    uint32_t last_line = file->tokens.count ? file->tokens.items[file->tokens.count - 1].line : 1;
    LOKA_PUSH(file->tokens, (rules_token_t){ scanner.at, .line = last_line });
    return LOKA_OK;
}
