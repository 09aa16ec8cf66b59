/* From tokens to types, state and rules, with every check that the C compiler cannot make. */
#include "base/status.h"
#include "base/text.h"
#include "rules/syntax.h"

static const rules_type_t built_in_types[] = {
    { "void", "LOKA_VOID", "void" },    { "bool", "LOKA_BOOL", "bool" },
    { "int", "LOKA_INT", "int" },       { "long", "LOKA_INT", "int" },
    { "float", "LOKA_FLOAT", "float" }, { "double", "LOKA_FLOAT", "float" },
    { "text", "LOKA_TEXT", "text" },    { "char", "LOKA_TEXT", "text", .is_boxed = true },
    { "vec3", "LOKA_VEC3", "vec3" },    { "quat", "LOKA_QUAT", "quat" },
    { "pose", "LOKA_POSE", "pose" },
};

typedef struct {
    rules_file_t *file;
    const rules_token_t *at;
} parser_t;

/* ---- Tokens ---- */

static bool is(const rules_token_t *token, const char *text)
{
    return loka_slice_equal((loka_slice_t){ token->text, token->size }, loka_slice_of(text));
}

static bool is_among(const rules_token_t *token, const char *marks)
{
    return token->size == 1 && strchr(marks, *token->text);
}

static bool skip(parser_t *parser, const char *text)
{
    bool is_there = is(parser->at, text);
    parser->at += is_there;
    return is_there;
}

static loka_status_t fail_expecting(parser_t *parser, const char *what)
{
    const rules_token_t *at = parser->at;
    if (at->size)
        rules_fail(parser->file, at->line, "expected %s, not '%.*s'", what, (int)at->size,
                   at->text);
    else
        rules_fail(parser->file, at->line, "expected %s, but the file ends", what);
    return LOKA_BAD_ARGUMENT;
}

static loka_status_t expect(parser_t *parser, const char *text)
{
    return skip(parser, text)
               ? LOKA_OK
               : fail_expecting(parser, loka_arena_format(&parser->file->arena, "'%s'", text));
}

static loka_status_t parse_name(parser_t *parser, const char *what, const char **name)
{
    const rules_token_t *at = parser->at;
    if (!at->is_word || is(at, "and") || is(at, "or") || is(at, "when"))
        return fail_expecting(parser, what);
    *name = loka_arena_copy(&parser->file->arena, at->text, at->size);
    parser->at++;
    if (at->size > RULES_NAME_MAX)
        return rules_fail(parser->file, at->line, "a name can have %d bytes", RULES_NAME_MAX);
    return LOKA_OK;
}

/* One token, or a bracket with all that is in it. The C compiler checks the other kinds. */
static loka_status_t skip_group(parser_t *parser)
{
    const rules_token_t *first = parser->at++;
    if (!is_among(first, "({["))
        return LOKA_OK;
    const char opener[] = { *first->text, 0 };
    const char *closer = *opener == '(' ? ")" : *opener == '{' ? "}" : "]";
    for (size_t depth = 1; depth; parser->at++) {
        if (!parser->at->size)
            return rules_fail(parser->file, first->line, "this '%s' is not closed", opener);
        depth += is(parser->at, opener) - is(parser->at, closer);
    }
    return LOKA_OK;
}

static rules_span_t span_from(const parser_t *parser, const rules_token_t *first)
{
    return (rules_span_t){ first, parser->at[-1].text + parser->at[-1].size };
}

/* ---- Variables ---- */

static const rules_type_t *find_type(const rules_file_t *file, const char *name)
{
    LOKA_EACH (type, file->types)
        if (!strcmp((*type)->name, name))
            return *type;
    return NULL;
}

static loka_status_t parse_type_name(parser_t *parser, const rules_type_t **type)
{
    const char *name;
    LOKA_TRY(parse_name(parser, "a type", &name));
    *type = find_type(parser->file, name);
    if (*type)
        return LOKA_OK;
    loka_suggestion_t suggestion = { name };
    LOKA_EACH (known, parser->file->types)
        loka_suggestion_offer(&suggestion, (*known)->name);
    const char *hint = loka_suggestion_hint(&suggestion);
    rules_fail(parser->file, parser->at[-1].line, "there is no type '%s'%s", name,
               *hint ? hint
                     : "; use void, bool, int, long, float, double, char, text, vec3, quat, pose, "
                       "or one defined above with `type`");
    return LOKA_BAD_ARGUMENT;
}

/* NAME, or NAME = EXPRESSION. */
static loka_status_t parse_variable(parser_t *parser, rules_variable_t *variable)
{
    variable->line = parser->at->line;
    LOKA_TRY(parse_name(parser, "a name", &variable->name));
    if (is(parser->at, "["))
        return rules_fail(
            parser->file, variable->line,
            "'%s' cannot be an array; use text, or a type with a member for each item",
            variable->name);
    if (!skip(parser, "="))
        return LOKA_OK;
    const rules_token_t *first = parser->at;
    while (parser->at->size && !is_among(parser->at, ",;)}") && !is(parser->at, "and") &&
           !is(parser->at, "or"))
        LOKA_TRY(skip_group(parser));
    if (parser->at == first)
        return fail_expecting(parser, "a value");
    variable->initial = span_from(parser, first);
    return LOKA_OK;
}

static loka_status_t add(rules_file_t *file, rules_variables_t *list, size_t most, const char *what,
                         rules_variable_t variable)
{
    if (rules_find(*list, variable.name))
        return rules_fail(file, variable.line, "'%s' is twice among the %s", variable.name, what);
    if (list->count == most)
        return rules_fail(file, variable.line, "there can be %zu %s, and '%s' is one more", most,
                          what, variable.name);
    if (!list->items)
        list->items = LOKA_ARENA_NEW(&file->arena, rules_variable_t, most);
    list->items[list->count++] = variable;
    return LOKA_OK;
}

/* { TYPE NAME, NAME; ... } */
static loka_status_t parse_members(parser_t *parser, rules_variables_t *members, bool are_state)
{
    rules_file_t *file = parser->file;
    LOKA_TRY(expect(parser, "{"));
    while (!skip(parser, "}")) {
        rules_variable_t kind = { 0 };
        while (are_state && (is(parser->at, "shared") || is(parser->at, "live")))
            *(is(parser->at++, "shared") ? &kind.is_shared : &kind.is_live) = true;
        LOKA_TRY(parse_type_name(parser, &kind.type));
        do {
            rules_variable_t member = kind;
            LOKA_TRY(parse_variable(parser, &member));
            if (rules_is_void(member.type))
                return rules_fail(file, member.line, "only an event can be void");
            if (member.initial.first && !are_state)
                return rules_fail(file, member.line, "a member of a type cannot have a default");
            LOKA_TRY(are_state ? add(file, members, RULES_STATE_MAX, "state's attributes", member)
                               : add(file, members, RULES_MEMBERS_MAX, "type's members", member));
        } while (skip(parser, ","));
        LOKA_TRY(expect(parser, ";"));
    }
    return LOKA_OK;
}

/* ---- Types and state ---- */

static loka_status_t parse_type(parser_t *parser, rules_definition_t *definition)
{
    rules_file_t *file = parser->file;
    size_t line = parser->at->line;
    rules_type_t *type = LOKA_ARENA_NEW(&file->arena, rules_type_t, 1);
    *type = (rules_type_t){ .constant = "LOKA_MAP", .is_boxed = true };
    LOKA_TRY(parse_name(parser, "the type's name", &type->name));
    if (find_type(file, type->name))
        return rules_fail(file, line, "there is a type '%s' already", type->name);
    if (file->types.count == LOKA_COUNT(built_in_types) + RULES_TYPES_MAX)
        return rules_fail(file, line, "a file can define %d types", RULES_TYPES_MAX);
    LOKA_TRY(parse_members(parser, &type->members, false));
    if (!type->members.count)
        return rules_fail(file, line, "'%s' has no members; use void", type->name);

    loka_buffer_t shape = { 0 };
    LOKA_EACH (member, type->members) {
        loka_buffer_print(&shape, "%s%s:%s", shape.size ? "," : "", member->name,
                          member->type->shape);
        if (member->type->depth >= type->depth)
            type->depth = member->type->depth + 1;
    }
    type->shape = loka_arena_format(&file->arena, "%s{%s}", type->name, (char *)shape.data);
    loka_buffer_free(&shape);
    if (strlen(type->shape) > RULES_SHAPE_MAX || type->depth > RULES_DEPTH_MAX)
        return rules_fail(
            file, line, "'%s' is too large: written out, a type can take %d bytes and nest %d deep",
            type->name, RULES_SHAPE_MAX, RULES_DEPTH_MAX);
    LOKA_PUSH(file->types, type);
    definition->type = type;
    return LOKA_OK;
}

static loka_status_t parse_state(parser_t *parser, rules_definition_t *definition)
{
    rules_file_t *file = parser->file;
    if (file->has_state)
        return rules_fail(file, definition->first->line, "a file has one `state`; merge the two");
    file->has_state = definition->is_state = true;
    LOKA_TRY(parse_members(parser, &file->state, true));
    size_t boxed = 0;
    LOKA_EACH (member, file->state) {
        if (!strcmp(member->name, RULES_MEMORY) || !strcmp(member->name, "only") ||
            !strcmp(member->name, "precedence"))
            return rules_fail(file, member->line, "the name '%s' is Loka's own", member->name);
        if (member->type->is_boxed && ++boxed > RULES_BOXED_MAX)
            return rules_fail(file, member->line,
                              "%d attributes can be a char or of the file's own types",
                              RULES_BOXED_MAX);
    }
    return LOKA_OK;
}

/* ---- Rules ---- */

static loka_status_t check_same_type(rules_file_t *file, rules_variables_t known,
                                     const rules_variable_t *event)
{
    const rules_variable_t *other = rules_find(known, event->name);
    if (!other || !strcmp(other->type->shape, event->type->shape))
        return LOKA_OK;
    return rules_fail(file, event->line, "the event '%s' is %s here, but %s on line %zu",
                      event->name, event->type->name, other->type->name, other->line);
}

/* Adds TYPE NAME to the rule's inputs or outputs, and to the file's. */
static loka_status_t parse_event(parser_t *parser, rules_rule_t *rule, bool is_input)
{
    rules_file_t *file = parser->file;
    rules_variable_t event = { 0 };
    LOKA_TRY(parse_type_name(parser, &event.type));
    LOKA_TRY(parse_variable(parser, &event));
    if (event.initial.first && (!is_input || rules_is_void(event.type)))
        return rules_fail(file, event.line, "%s cannot have a default",
                          is_input ? "a void event" : "an output");
    LOKA_TRY(check_same_type(file, file->consumed, &event));
    LOKA_TRY(check_same_type(file, file->produced, &event));
    rules_variables_t *all = is_input ? &file->consumed : &file->produced;
    if (!rules_find(*all, event.name))
        LOKA_TRY(add(file, all, LOKA_EVENTS_MAX,
                     is_input ? "events that a file consumes" : "events that a file produces",
                     event));
    return add(file, is_input ? &rule->inputs : &rule->outputs, LOKA_EVENTS_MAX,
               is_input ? "rule's inputs" : "rule's outputs", event);
}

static loka_status_t parse_inputs(parser_t *parser, rules_rule_t *rule)
{
    LOKA_TRY(expect(parser, "when"));
    LOKA_TRY(expect(parser, "("));
    LOKA_TRY(parse_event(parser, rule, true));
    rule->is_disjunction = is(parser->at, "or");
    while (skip(parser, rule->is_disjunction ? "or" : "and"))
        LOKA_TRY(parse_event(parser, rule, true));
    if (is(parser->at, "and") || is(parser->at, "or"))
        return rules_fail(parser->file, parser->at->line,
                          "a rule cannot mix `and` with `or`; let one rule produce for another");
    if (!skip(parser, ")"))
        return fail_expecting(parser, "`and`, `or` or ')'");
    LOKA_EACH (input, rule->inputs)
        if (input->initial.first && !rule->is_disjunction)
            return rules_fail(parser->file, input->line,
                              "only the inputs of an `or` can have defaults");
    return LOKA_OK;
}

static loka_status_t parse_outputs(parser_t *parser, rules_rule_t *rule)
{
    if (!skip(parser, "produce"))
        return LOKA_OK;
    LOKA_TRY(expect(parser, "("));
    if (skip(parser, ")"))
        return LOKA_OK;
    do
        LOKA_TRY(parse_event(parser, rule, false));
    while (skip(parser, ","));
    return skip(parser, ")") ? LOKA_OK : fail_expecting(parser, "',' or ')'");
}

/* produce(NAME), where `parser` stands at NAME. */
static loka_status_t check_production(parser_t parser, const rules_rule_t *rule)
{
    const char *name;
    LOKA_TRY(parse_name(&parser, "the name of an event", &name));
    size_t line = parser.at[-1].line;
    if (!is(parser.at, ")"))
        return rules_fail(parser.file, line,
                          "`produce` takes only an event's name; assign to '%s' first", name);
    if (rules_find(rule->outputs, name))
        return LOKA_OK;
    loka_suggestion_t suggestion = { name };
    LOKA_EACH (output, rule->outputs)
        loka_suggestion_offer(&suggestion, output->name);
    return rules_fail(parser.file, line, "'%s' is not declared in the `produce` of %s%s", name,
                      rule->name, loka_suggestion_hint(&suggestion));
}

static loka_status_t parse_body(parser_t *parser, rules_rule_t *rule)
{
    const rules_token_t *first = parser->at;
    if (!is(first, "{"))
        return fail_expecting(parser, "'{'");
    LOKA_TRY(skip_group(parser));
    rule->body = span_from(parser, first);
    for (const rules_token_t *at = first; at < parser->at; at++)
        if (is(at, "produce") && is(at + 1, "(") && !at->is_conditional)
            LOKA_TRY(check_production((parser_t){ parser->file, at + 2 }, rule));
    return LOKA_OK;
}

static loka_status_t parse_rule(parser_t *parser, rules_definition_t *definition)
{
    rules_file_t *file = parser->file;
    rules_rule_t rule = { .line = definition->first->line };
    LOKA_TRY(parse_name(parser, "the rule's name", &rule.name));
    LOKA_EACH (other, file->rules)
        if (!strcmp(other->name, rule.name))
            return rules_fail(file, rule.line, "the rule '%s' is also on line %zu", rule.name,
                              other->line);
    if (file->rules.count == RULES_MAX)
        return rules_fail(file, rule.line, "a file can have %d rules", RULES_MAX);
    LOKA_TRY(parse_inputs(parser, &rule));
    LOKA_TRY(parse_outputs(parser, &rule));
    LOKA_TRY(parse_body(parser, &rule));
    LOKA_PUSH(file->rules, rule);
    return LOKA_OK;
}

static loka_status_t parse_attached(parser_t *parser, rules_definition_t *definition)
{
    if (parser->file->attached.first)
        return rules_fail(parser->file, definition->first->line,
                          "a file has one `attached`; merge the two");
    rules_rule_t hook = { "a rule" };
    LOKA_TRY(parse_body(parser, &hook));
    parser->file->attached = hook.body;
    return LOKA_OK;
}

/* ---- The top level ---- */

typedef loka_status_t parse_t(parser_t *parser, rules_definition_t *definition);

/* The keywords count only where they could not be C, so C may use them as names. */
static parse_t *recognise(const rules_token_t *at)
{
    if (is(at, "rule") && (is(at + 1, "when") || (at[1].is_word && !is_among(at + 2, ";=,(["))))
        return parse_rule;
    if (is(at, "type") && at[1].is_word && is(at + 2, "{"))
        return parse_type;
    if (is(at, "state") && is(at + 1, "{"))
        return parse_state;
    return is(at, "attached") && is(at + 1, "{") ? parse_attached : NULL;
}

static loka_status_t parse_definition(parser_t *parser, parse_t *parse)
{
    rules_definition_t definition = { parser->at++ };
    if (definition.first->is_conditional)
        return rules_fail(parser->file, definition.first->line,
                          "`%.*s` cannot be inside #if; put it in a comment instead",
                          (int)definition.first->size, definition.first->text);
    LOKA_TRY(parse(parser, &definition));
    skip(parser, ";");
    definition.last = parser->at - 1;
    LOKA_PUSH(parser->file->definitions, definition);
    return LOKA_OK;
}

loka_status_t rules_parse(rules_file_t *file)
{
    for (size_t i = 0; i < LOKA_COUNT(built_in_types); i++)
        LOKA_PUSH(file->types, &built_in_types[i]);
    parser_t parser = { file, file->tokens.items };
    while (parser.at->size) {
        bool is_tag = parser.at > file->tokens.items &&
                      (is(parser.at - 1, "struct") || is(parser.at - 1, "union") ||
                       is(parser.at - 1, "enum"));
        parse_t *parse = is_tag ? NULL : recognise(parser.at);
        if (is_among(parser.at, "})]"))
            return rules_fail(file, parser.at->line, "this '%c' closes nothing", *parser.at->text);
        LOKA_TRY(parse ? parse_definition(&parser, parse) : skip_group(&parser));
    }
    /* An editor empties a file before it writes it, and that must not drop the attributes. */
    if (!file->rules.count)
        return rules_fail(file, 1,
                          "there is no rule; one reads `rule NAME when (TYPE EVENT) {...}`");
    return LOKA_OK;
}
