/* From types, state and rules to C. Types and state stand where they were written, so that the
 * file's own C can use them; rules come last, so that they can use all of it. Everything that the
 * C compiler could object to follows a #line. */
#include "base/map.h"
#include "rules/syntax.h"

#include <inttypes.h>

#define PUT(...) loka_buffer_print(out, __VA_ARGS__)

enum { PADDING_MAX = 200 }; /* Keeps the output small when a file is one long line. */

static const char preamble[] = "#include <loka/rules.h>\n"
                               "#include <math.h>\n"
                               "typedef const char *text; typedef loka_vec3_t vec3; "
                               "typedef loka_quat_t quat; typedef loka_pose_t pose;\n";

static void go_to(loka_buffer_t *out, size_t line, size_t column)
{
    PUT("\n#line %zu\n%*s", line, column > PADDING_MAX ? 0 : (int)column, "");
}

/* What follows stays on the span's last line. */
static void put_span(loka_buffer_t *out, rules_span_t span)
{
    go_to(out, span.first->line, span.first->column);
    loka_buffer_append(out, span.first->text, span.end - span.first->text);
}

/* The start of a loka_rules_field_t's initialiser. */
static void put_field(loka_buffer_t *out, const char *owner, const rules_variable_t *variable)
{
    const rules_type_t *type = variable->type;
    PUT("{ \"%s\", \"%s%s%s\", %s", variable->name, owner, *owner ? "." : "", variable->name,
        type->constant);
    if (!rules_is_void(type))
        PUT(", sizeof(%s)", type->name);
    if (type->members.count)
        PUT(", loka_members_%s", type->name);
}

static void put_field_pointer(loka_buffer_t *out, const rules_variable_t *variable)
{
    PUT("&(const loka_rules_field_t)");
    put_field(out, "", variable);
    PUT(" }");
}

static void put_members(loka_buffer_t *out, rules_variables_t members)
{
    LOKA_EACH (member, members) {
        go_to(out, member->line, 0);
        PUT("%s %s; ", member->type->name, member->name);
    }
}

/* ---- Types and state ---- */

static void put_type(loka_buffer_t *out, const rules_type_t *type, size_t line)
{
    PUT("typedef struct %s {", type->name);
    put_members(out, type->members);
    go_to(out, line, 0);
    PUT("} %s; static const loka_rules_field_t loka_members_%s[] = { ", type->name, type->name);
    LOKA_EACH (member, type->members) {
        put_field(out, type->name, member);
        PUT(", .offset = offsetof(%s, %s) }, ", type->name, member->name);
    }
    PUT("{ 0 } };");
}

static void put_state(loka_buffer_t *out, rules_variables_t state)
{
    PUT("typedef struct { loka_value_t " RULES_MEMORY ";");
    put_members(out, state);
    LOKA_EACH (member, state)
        if (member->type->is_boxed)
            PUT("loka_value_t loka_box_%s; ", member->name);
    PUT("} loka_state_t; static const loka_state_t loka_initial = { { LOKA_VOID }, ");
    LOKA_EACH (member, state) {
        if (!member->initial.first)
            continue;
        PUT(".%s =", member->name);
        put_span(out, member->initial);
        PUT(", ");
    }
    PUT("};");
}

static void put_top_level(loka_buffer_t *out, const rules_file_t *file)
{
    if (!file->has_state)
        put_state(out, file->state);
    const char *from = file->source;
    go_to(out, 1, 0);
    LOKA_EACH (definition, file->definitions) {
        const rules_token_t *last = definition->last;
        loka_buffer_append(out, from, definition->first->text - from);
        if (definition->type)
            put_type(out, definition->type, definition->first->line);
        else if (definition->is_state)
            put_state(out, file->state);
        else /* So that unfinished C is reported here, and not further down. */
            PUT("struct loka_rule;");
        go_to(out, last->line, last->column + last->size);
        from = last->text + last->size;
    }
    PUT("%s\n", from);
}

/* A char, or one of the file's own types, is a value between turns and a C variable during them. */
static void put_boxing(loka_buffer_t *out, rules_variables_t state)
{
    PUT("static bool loka_unbox(loka_turn_t *turn, loka_state_t *self) { ");
    LOKA_EACH (member, state) {
        if (!member->type->is_boxed)
            continue;
        PUT("self->%1$s = loka_initial.%1$s; if (!loka_rules_read(turn, ", member->name);
        put_field_pointer(out, member);
        PUT(", self->loka_box_%1$s, &self->%1$s, true)) return false; ", member->name);
    }
    PUT("return true; } static loka_status_t loka_box(loka_turn_t *turn, loka_state_t *self) { ");
    LOKA_EACH (member, state) {
        if (!member->type->is_boxed)
            continue;
        PUT("{ loka_value_t value = loka_rules_value(turn, ");
        put_field_pointer(out, member);
        PUT(", &self->%1$s); if (!loka_value_equal(value, self->loka_box_%1$s)) "
            "self->loka_box_%1$s = value; } ",
            member->name);
    }
    PUT("return LOKA_OK; } ");
    LOKA_EACH (member, state)
        if (member->type->is_boxed)
            PUT("static loka_status_t loka_set_%1$s(loka_turn_t *turn) { "
                "loka_state_t *self = loka_self(turn); "
                "self->loka_box_%1$s = loka_argument(turn, 0); "
                "return loka_unbox(turn, self) ? loka_box(turn, self) : LOKA_BAD_ARGUMENT; } ",
                member->name);
}

/* ---- Rules ---- */

/* `produce` and `arrived` are macros, so that a body reaches the C compiler as it was written. */
static void put_macros(loka_buffer_t *out, const rules_rule_t *rule)
{
    LOKA_EACH (output, rule->outputs) {
        go_to(out, output->line, 0);
        PUT("#define loka_produce_%1$s loka_produce(loka_turn, \"%1$s\", ", output->name);
        if (rules_is_void(output->type)) {
            PUT("loka_void())");
            continue;
        }
        PUT("loka_rules_value(loka_turn, ");
        put_field_pointer(out, output);
        PUT(", (const %s[]){ %s }))", output->type->name, output->name);
    }
    go_to(out, rule->line, 0);
    PUT("#define produce(event) loka_produce_##event");
    go_to(out, rule->line, 0);
    PUT("#define arrived(event) (loka_arrived == loka_input_##event)");
}

static void put_condition(loka_buffer_t *out, const rules_rule_t *rule)
{
    if (rule->inputs.count == 1) {
        const rules_variable_t *input = rule->inputs.items;
        PUT("if (!loka_rules_read(turn, ");
        put_field_pointer(out, input);
        PUT(", loka_argument(turn, 0), &loka_in_%s, false)) return;", input->name);
        return;
    }
    PUT("if (!loka_rules_meet(turn, &(loka_rules_condition_t){ &self->" RULES_MEMORY
        ", loka_code, %d, (loka_rules_input_t[]){ ",
        !rule->is_disjunction);
    LOKA_EACH (input, rule->inputs) {
        PUT("{ \"%s.%s\", ", rule->name, input->name);
        put_field_pointer(out, input);
        PUT(", &loka_in_%s, %d }, ", input->name,
            input->initial.first || (rule->is_disjunction && rules_is_void(input->type)));
    }
    PUT("}, %zu }, loka_arrived)) return;", rule->inputs.count);
}

static void put_variables(loka_buffer_t *out, const rules_rule_t *rule)
{
    LOKA_EACH (input, rule->inputs) {
        go_to(out, input->line, 0);
        if (!rules_is_void(input->type) && !rules_find(rule->outputs, input->name))
            PUT("const %1$s %2$s = loka_in_%2$s;", input->type->name, input->name);
    }
    LOKA_EACH (output, rule->outputs) {
        go_to(out, output->line, 0);
        if (rules_is_void(output->type))
            continue;
        if (rules_find(rule->inputs, output->name))
            PUT("%1$s %2$s = loka_in_%2$s;", output->type->name, output->name);
        else
            PUT("%s %s = { %s };", output->type->name, output->name,
                strcmp(output->type->name, "text") ? "0" : "\"\"");
    }
}

static void put_rule(loka_buffer_t *out, const rules_rule_t *rule)
{
    put_macros(out, rule);
    go_to(out, rule->line, 0);
    PUT("static void loka_rule_%s(loka_turn_t *const turn, loka_state_t *const self, "
        "size_t loka_arrived) { loka_turn_t *const loka_turn = turn;",
        rule->name);
    LOKA_EACH (input, rule->inputs) {
        go_to(out, input->line, 0);
        PUT("enum { loka_input_%s = %td }; %s loka_in_%s =", input->name,
            input - rule->inputs.items, rules_is_void(input->type) ? "char" : input->type->name,
            input->name);
        if (input->initial.first)
            put_span(out, input->initial);
        PUT("%s; ", input->initial.first ? "" : " { 0 }");
    }
    put_condition(out, rule);
    put_variables(out, rule);
    put_span(out, rule->body);
    PUT(" }\n#undef produce\n#undef arrived");
    LOKA_EACH (output, rule->outputs)
        PUT("\n#undef loka_produce_%s", output->name);
}

static void start_handler(loka_buffer_t *out, const char *prefix, const char *name)
{
    PUT("static loka_status_t loka_%s%s(loka_turn_t *turn) { loka_state_t *self = loka_self(turn); "
        "if (!loka_unbox(turn, self)) return LOKA_BAD_ARGUMENT; ",
        prefix, name);
}

static void put_handlers(loka_buffer_t *out, const rules_file_t *file)
{
    LOKA_EACH (event, file->consumed) {
        go_to(out, event->line, 0);
        start_handler(out, "on_", event->name);
        LOKA_EACH (rule, file->rules) {
            const rules_variable_t *input = rules_find(rule->inputs, event->name);
            if (input)
                PUT("loka_rule_%s(turn, self, %td); ", rule->name, input - rule->inputs.items);
        }
        PUT("return loka_box(turn, self); } ");
    }
    PUT("static void loka_start(loka_turn_t *const turn, loka_state_t *const self) {");
    if (file->attached.first)
        put_span(out, file->attached);
    PUT("} ");
    start_handler(out, "attached", "");
    PUT("self->" RULES_MEMORY " = loka_void(); loka_start(turn, self); "
        "return loka_box(turn, self); }");
}

/* ---- The description ---- */

static void put_attributes(loka_buffer_t *out, const rules_file_t *file)
{
    PUT(".attributes = { ");
    LOKA_EACH (member, file->state) {
        if (member->type->is_boxed)
            PUT("{ \"%1$s\", offsetof(loka_state_t, loka_box_%1$s), sizeof(loka_value_t), "
                "LOKA_ANY, .setter = \"set %1$s\"",
                member->name);
        else
            PUT("{ LOKA_FIELD(loka_state_t, %s)", member->name);
        PUT(", .shared = %d, .live = %d }, ", member->is_shared, member->is_live);
    }
    bool remembers = false;
    LOKA_EACH (rule, file->rules)
        remembers |= rule->inputs.count > 1;
    PUT("%s}, ", remembers ? "{ LOKA_FIELD(loka_state_t, " RULES_MEMORY ") } " : "");
}

static void put_events(loka_buffer_t *out, rules_variables_t events, bool are_consumed)
{
    PUT(".%s = { ", are_consumed ? "consumes" : "produces");
    LOKA_EACH (event, events) {
        PUT("{ \"%s\", .type = %s", event->name, event->type->constant);
        if (event->type->members.count)
            PUT(", .shape = \"%s\"", event->type->shape);
        if (are_consumed)
            PUT(", .handler = loka_on_%s", event->name);
        PUT(" }, ");
    }
    PUT("}, ");
}

/* Each input is also a private method, so that a timer or a call's result can stand for it. */
static void put_methods(loka_buffer_t *out, const rules_file_t *file)
{
    PUT(".methods = { ");
    LOKA_EACH (event, file->consumed)
        PUT("{ \"%1$s\", loka_on_%1$s, .variadic = true, .role = LOKA_PRIVATE }, ", event->name);
    LOKA_EACH (member, file->state)
        if (member->type->is_boxed)
            PUT("{ \"set %1$s\", loka_set_%1$s, .variadic = true, .role = LOKA_PRIVATE }, ",
                member->name);
    PUT("}, ");
}

static void put_description(loka_buffer_t *out, const rules_file_t *file, const char *name)
{
    PUT("const loka_component_t ");
    for (const char *at = name; *at; at++)
        PUT("%c", *at == '-' ? '_' : *at);
    PUT("_component = { .name = \"%s\", .size = sizeof(loka_state_t), "
        ".initial = &loka_initial, .attached = loka_attached, ",
        name);
    put_attributes(out, file);
    put_methods(out, file);
    put_events(out, file->consumed, true);
    put_events(out, file->produced, false);
    PUT("};\n");
}

void rules_generate(const rules_file_t *file, const char *name, loka_buffer_t *out)
{
    PUT("%s", preamble);
    put_top_level(out, file);
    go_to(out, file->tokens.items[file->tokens.count - 1].line, 0);
    PUT("static const char loka_code[] = \"%016" PRIx64 "\"; ",
        loka_hash(loka_slice_of(file->source)));
    put_boxing(out, file->state);
    LOKA_EACH (rule, file->rules)
        put_rule(out, rule);
    put_handlers(out, file);
    put_description(out, file, name);
}
