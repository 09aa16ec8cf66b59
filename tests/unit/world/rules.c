/* Faults in .rules files, as `loka check` reports them. */
#include "worlds.h"

static const char *world_with(const char *rules)
{
    const char *folder = test_format("%s/a \"b\\\" é", test_folder());
    test_write(test_format("%s/world.yaml", folder), "{}");
    test_write(test_format("%s/components/logic.rules", folder), rules);
    return folder;
}

/* The first line that reports a fault must name that line of the file. */
static void assert_fault(const char *rules, int line, const char *part)
{
    const char *folder = world_with(rules), *faults = read_faults(folder);
    const char *found = strstr(faults, part), *start = found;
    cr_assert(found != NULL, "no '%s' in: %s", part, faults);
    while (start > faults && start[-1] != '\n')
        start--;
    const char *place = test_format("%s/components/logic.rules:%d:", folder, line);
    cr_assert(strncmp(start, place, strlen(place)) == 0, "not at line %d: %s", line, faults);
    cr_assert(line == 1 || !strstr(faults, "logic.rules:1: "), "%s", faults);
}

static const char *repeated(const char *format, int count)
{
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = test_format("%s%s\n", text, test_format(format, i, i));
    return text;
}

Test(rules, producing_an_undeclared_event_does_not_compile)
{
    assert_fault("rule A when (int X) produce (int Sum) {}\n"
                 "rule B when (int X) produce (int Summ) {\n produce(Sum); }",
                 3, "'Sum' is not declared in the `produce` of B; did you mean 'Summ'?");
}

Test(rules, writing_to_an_input_does_not_compile)
{
    assert_fault("rule A when (int X)\n{\n X = 1;\n}", 3, "read-only");
    assert_fault("type P { float x; }\nrule A when (P X or text T) {\n\n X.x++; }", 4, "read-only");
    assert_fault("rule A when (text T) {\n T = \"\"; }", 2, "read-only");
}

Test(rules, the_c_compilers_errors_name_the_files_lines)
{
    assert_fault("\xEF\xBB\xBF/* a\r\n b */\r\nrule A\r\nwhen (int X)\r\n{\r\n nothing;\r\n}", 6,
                 "error:");
    assert_fault("rule A when (int X) {\n}\n\nint f(void) { return nothing; }", 4, "error:");
    assert_fault("state {\n int a;\n int b = nothing;\n}\nrule A when (int X) {}", 3, "error:");
    assert_fault("rule A\n when (int X or\n int Y = nothing) {}", 3, "error:");
    assert_fault("\ntype P {\n int a;\n int while; }\nrule A when (P X) {}", 4, "error:");
    assert_fault("\nrule A when (int X)\n produce (int Y) {\n produce(Y) 1;\n}", 4, "error:");
    assert_fault("\nstatic int unfinished\nrule A when (int X) {}\n\nrule B when (int X) {}", 2,
                 "error:");
}

Test(rules, each_mistake_in_the_syntax_is_named_at_its_line)
{
    assert_fault("", 1, "there is no rule");
    assert_fault("\nrule A\n if (int X) {}", 3, "expected 'when', not 'if'");
    assert_fault("\nrule when (int X) {}", 2, "expected the rule's name");
    assert_fault("rule A when (\n) {}", 2, "expected a type");
    assert_fault("rule A when (\nflaot X) {}", 2, "no type 'flaot'; did you mean 'float'?");
    assert_fault("rule A when (int X\n, int Y) {}", 2, "expected `and`, `or` or ')'");
    assert_fault("rule A when (int X and int Y\n or int Z) {}", 2, "cannot mix");
    assert_fault("rule A when (int X and\n int X) {}", 2, "'X' is twice");
    assert_fault("rule A when (int X and\n int Y = 1) {}", 2, "only the inputs of an `or`");
    assert_fault("rule A when (int X) {}\nrule B when (text X) {}", 2, "but int on line 1");
    assert_fault("rule A when (int X) {}\nrule A when (int Y) {}", 2, "also on line 1");
    assert_fault("rule A when (int X) produce (int Y) {\nproduce(Y, 1); }", 2, "assign to 'Y'");
    assert_fault("rule A when (int X)\n{ if (X) {\n}", 2, "this '{' is not closed");
    assert_fault("rule A when (int X) {}\n}", 2, "closes nothing");
    assert_fault("rule A when (int X) {\n\"}", 2, "this \" is not closed");
    assert_fault("rule A when (int X) {}\n/*", 2, "comment is not closed");
    assert_fault("#if 0\nrule A when (int X) {}\n#endif", 2, "cannot be inside #if");
    assert_fault("state {\n int seen[4]; }", 2, "cannot be an array");
    assert_fault("\nrule\xC2\xA0R when (int X) {}", 2, "no-break space");
    assert_fault("state {}\nstate {}", 2, "one `state`");
}

Test(rules, input_past_a_limit_is_refused)
{
    assert_fault(repeated("rule R%d when (int X%d) {}", 33), 33, "can be 32 events");
    assert_fault(repeated("rule R%d when (int X) {}", 257), 257, "can have 256 rules");
    assert_fault(test_format("state { %s }", repeated("int a%d;", 64)), 64, "can be 63");
    assert_fault(test_format("state { %s }", repeated("char a%d;", 33)), 33, "32 attributes");
    assert_fault(repeated("type T%d { int a; }", 65), 65, "can define 64 types");
    assert_fault(
        test_format("type A { %s}\ntype B { A a, b, c, d, e, f; }", repeated("int a%d;", 64)), 66,
        "too large");
    assert_fault(test_format("%*s", (1 << 20) + 1, ""), 1, "larger than 1 MiB");
}

Test(rules, a_file_at_every_limit_is_accepted)
{
    read_sound(
        world_with(test_format(
            "state { %s %s }\n%s", repeated("int a%d;", 31), repeated("char b%d;", 32),
            repeated("rule R%1$d when (int X%1$d or int X0_ = 0) produce (int Y%1$d) {}", 31))),
        NULL);
}

Test(rules, a_header_beside_the_file_is_found_and_the_worlds_path_is_not_in_the_hash)
{
    const char *hashes[2];
    for (size_t i = 0; i < 2; i++) {
        const char *folder =
            world_with("#include \"ten.h\"\nrule A when (int X = TEN or int Y) {}");
        test_write(test_format("%s/components/ten.h", folder), "#define TEN 10\n");
        hashes[i] = read_sound(folder, NULL)->codes.items[0].hash;
    }
    cr_assert_str_eq(hashes[0], hashes[1]);
}
