#include "kit/stage.h"

#include <criterion/criterion.h>

typedef struct {
    const char *word;
    int32_t number;
} note_t;

static const loka_component_t as_text = { "note", .size = sizeof(note_t),
                                          .attributes = { { LOKA_FIELD(note_t, word) } } };
static const loka_component_t as_number = { "note", .size = sizeof(note_t),
                                            .attributes = { { "word", offsetof(note_t, number),
                                                              sizeof(int32_t), LOKA_INT } } };
static const loka_component_t other = { "other" };

Test(old_code, is_kept_only_while_an_entity_does_not_fit_the_new)
{
    loka_kit_t *kit = loka_kit_new(&(loka_kit_options_t){ .components = { &as_text } });
    loka_kit_create(kit, "{name: a, components: {note: {word: hello}}}");
    loka_kit_define_component(kit, &as_number);
    loka_kit_define_component(kit, &other);
    cr_assert(loka_realm_keeps_old_code(kit->realm));
    cr_assert_str_eq(loka_kit_get(kit, "a", "note.word").text, "hello");
    loka_kit_define_component(kit, &as_text);
    cr_assert_not(loka_realm_keeps_old_code(kit->realm));
    loka_kit_destroy(&kit);
}
