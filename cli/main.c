/* `loka`: starts a local cluster, and administers and inspects any cluster. */
#include "base/text.h"
#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static void print_overview(FILE *out)
{
    fputs(
        "Loka is a server for persistent, shared 3D worlds.\n\nUsage: loka COMMAND [ARGUMENT...]\n",
        out);
    for (const command_t *command = commands; command->name; command++) {
        if (command->group)
            fprintf(out, "\n%s:\n", command->group);
        fprintf(out, "  %-9s %s\n", command->name, command->summary);
    }
    fputs("\n`loka COMMAND --help` says more. A local cluster lives in $LOKA_DATA (default "
          "./.loka);\n"
          "--cluster FILE, or $LOKA_CLUSTER, reaches another.\n",
          out);
}

static void print_usage(const command_t *command, FILE *out)
{
    fprintf(out, "Usage: loka %s%s%s", command->name, *command->synopsis ? " " : "",
            command->synopsis);
    fputs(command->options[0].name || command->reach == REACH_CLUSTER ? " [OPTION...]\n" : "\n",
          out);
}

static void print_options(const option_t *options)
{
    for (size_t i = 0; i < OPTIONS_MAX && options[i].name; i++) {
        const option_t *option = &options[i];
        int width = 16 - (int)strlen(option->name);
        printf("  --%s %-*s %s\n", option->name, width,
               option->placeholder ? option->placeholder : "", option->help);
    }
}

static void print_help(const command_t *command)
{
    print_usage(command, stdout);
    printf("\n%s.\n", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    puts("\nOptions:");
    print_options(command->options);
    if (command->reach == REACH_CLUSTER)
        print_options(cluster_options);
    print_options((const option_t[]){ { "help", NULL, "Prints this" }, { 0 } });
}

static const command_t *find_command(const char *name)
{
    loka_suggestion_t suggestion = { name };
    for (const command_t *command = commands; command->name; command++) {
        if (!strcmp(command->name, name))
            return command;
        loka_suggestion_offer(&suggestion, command->name);
    }
    fprintf(stderr, "loka: there is no command '%s'%s\n", name,
            suggestion.best ? loka_suggestion_hint(&suggestion) : "; `loka --help` lists them");
    return NULL;
}

static bool asks_for_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

static int perform(const command_t *command, char **arguments)
{
    for (char **at = arguments; *at && strcmp(*at, "--") != 0; at++) {
        if (asks_for_help(*at)) {
            print_help(command);
            return EXIT_SUCCESS;
        }
    }
    run_t run = { command };
    loka_status_t status = run_parse(&run, arguments);
    if (status == LOKA_OK && command->reach == REACH_LOCAL && !run_is_local(&run))
        status = run_fail(
            &run, "`loka %s` works on the local cluster, but $LOKA_CLUSTER names another; unset it",
            command->name);
    if (status == LOKA_OK)
        status = command->act(&run);
    if (status == LOKA_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = run_fail(&run, "cannot write the output: %s", strerror(errno));

    if (status != LOKA_OK && *run.error.message)
        fprintf(stderr, "loka: %s\n", run.error.message);
    if (run.is_wrong_usage)
        print_usage(command, stderr);
    int exit_status = status == LOKA_OK    ? EXIT_SUCCESS
                      : run.is_wrong_usage ? EXIT_USAGE
                                           : EXIT_FAILURE;
    run_free(&run);
    return exit_status;
}

/* The command's name may follow --cluster and --timeout. Moves it to the front. */
static void hoist_command(char **arguments)
{
    char **name = arguments;
    for (const option_t *option = cluster_options; option->name && *name;) {
        size_t size = strlen(option->name);
        if (strncmp(*name, "--", 2) != 0 || strncmp(*name + 2, option->name, size) != 0) {
            option++;
            continue;
        }
        name += (*name)[2 + size] == '=' || !name[1] ? 1 : 2;
        option = cluster_options;
    }
    char *found = *name;
    if (found) {
        memmove((void *)(arguments + 1), (void *)arguments,
                (size_t)(name - arguments) * sizeof *arguments);
        arguments[0] = found;
    }
}

/* Otherwise a socket would take the number of a standard stream that the caller has closed. */
static void fill_closed_streams(void)
{
    int nothing;
    while ((nothing = open("/dev/null", O_RDWR)) >= 0 && nothing <= STDERR_FILENO)
        continue;
    close(nothing);
}

int main(int count, char **arguments)
{
    fill_closed_streams();
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    hoist_command(arguments + 1);
    if (!strcmp(arguments[1], "--version")) {
        puts("loka " LOKA_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = asks_for_help(arguments[1]) || !strcmp(arguments[1], "help");
    if (wants_help && count == 2) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const command_t *command = find_command(arguments[wants_help ? 2 : 1]);
    if (!command)
        return EXIT_USAGE;
    if (!wants_help)
        return perform(command, arguments + 2);
    print_help(command);
    return EXIT_SUCCESS;
}
