#include "bus/cluster_file.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/status.h"

#include <loka/value.h>

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>
#include <zmq.h>

enum { FILE_MAX = 64 << 10, KEY_BYTES = 32 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static loka_status_t take_key(loka_value_t json, const char *name, char *out, loka_error_t *error)
{
    loka_value_t key = loka_value_get(json, name);
    if (key.type == LOKA_VOID)
        return LOKA_OK;
    uint8_t bytes[KEY_BYTES];
    if (key.type != LOKA_TEXT || key.count != LOKA_KEY_TEXT_SIZE - 1 ||
        !zmq_z85_decode(bytes, key.text))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "'%s' must be 40 characters of Z85", name);
    memcpy(out, key.text, LOKA_KEY_TEXT_SIZE);
    return LOKA_OK;
}

static loka_status_t take(loka_value_t json, loka_cluster_file_t *out, loka_error_t *error)
{
    LOKA_TRY(take_key(json, "server_key", out->keys.server_key, error));
    LOKA_TRY(take_key(json, "public_key", out->keys.public_key, error));
    LOKA_TRY(take_key(json, "secret_key", out->keys.secret_key, error));

    loka_value_t naming = loka_value_get(json, "naming");
    if (naming.type != LOKA_LIST || !naming.count)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "'naming' must be a list of endpoints");
    const loka_keys_t *keys = &out->keys;
    out->naming = loka_heap_zeroed((naming.count + 1) * sizeof *out->naming);
    for (size_t i = 0; i < naming.count; i++) {
        const char *endpoint = loka_value_text(naming.items[i], "");
        bool tcp = !strncmp(endpoint, "tcp://", 6);
        if (!tcp && strncmp(endpoint, "ipc://", 6) != 0)
            return loka_error_set(error, LOKA_BAD_ARGUMENT,
                                  "each of 'naming' must be tcp://HOST:PORT or ipc://PATH");
        if (tcp && !(*keys->server_key && *keys->public_key && *keys->secret_key))
            return loka_error_set(error, LOKA_BAD_ARGUMENT,
                                  "%s needs 'server_key', 'public_key' and 'secret_key'", endpoint);
        out->naming[i] = loka_heap_text(endpoint);
    }
    return LOKA_OK;
}

static loka_status_t parse(FILE *file, loka_cluster_file_t *out, loka_error_t *error)
{
    char *text = loka_heap_zeroed(FILE_MAX);
    size_t size = fread(text, 1, FILE_MAX, file);
    loka_value_t json = loka_void();
    loka_status_t status = ferror(file) ? loka_error_set(error, LOKA_FAILED, "%s", strerror(errno))
                           : size == FILE_MAX
                               ? loka_error_set(error, LOKA_TOO_LARGE, "it is 64 KiB or more")
                               : loka_value_from_json(text, size, &json, error);
    if (status == LOKA_OK)
        status = take(json, out, error);
    loka_value_free(&json);
    free(text);
    return status;
}

static loka_status_t read_path(const char *path, loka_cluster_file_t *out, loka_error_t *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return loka_error_set(error, errno == ENOENT ? LOKA_NOT_FOUND : LOKA_FAILED,
                              "cannot read the cluster file %s: %s", path, strerror(errno));
    loka_error_t cause;
    loka_status_t status = parse(file, out, &cause);
    fclose(file);
    if (status == LOKA_OK) {
        out->path = realpath(path, NULL);
        out->path = out->path ? out->path : loka_heap_text(path); /* A pipe has none. */
        return LOKA_OK;
    }
    loka_cluster_file_free(out);
    return loka_error_set(error, status, "%s is not a cluster file: %s", path, cause.message);
}

loka_status_t loka_cluster_file_read(const char *path, loka_cluster_file_t *out,
                                     loka_error_t *error)
{
    *out = (loka_cluster_file_t){ 0 };
    path = path ? path : variable("LOKA_CLUSTER");
    if (path)
        return read_path(path, out, error);

    const char *data = variable("LOKA_DATA");
    data = data ? data : ".loka";
    char *local = loka_heap_format("%s/cluster.json", data);
    loka_status_t status = read_path(local, out, error);
    free(local);
    if (status == LOKA_NOT_FOUND)
        loka_error_set(error, status, "no cluster is running in %s; `loka up` starts one", data);
    return status;
}

static loka_value_t key_value(const char *key)
{
    return loka_text(*key ? key : NULL);
}

static char *to_json(const loka_cluster_file_t *file)
{
    LOKA_ARRAY(loka_value_t) naming = { 0 };
    for (char **endpoint = file->naming; *endpoint; endpoint++)
        LOKA_PUSH(naming, loka_text(*endpoint));
    char *json =
        loka_value_to_json(LOKA_MAP_OF({ "naming", loka_list(naming.items, naming.count) },
                                       { "server_key", key_value(file->keys.server_key) },
                                       { "public_key", key_value(file->keys.public_key) },
                                       { "secret_key", key_value(file->keys.secret_key) }));
    free(naming.items);
    return json;
}

loka_status_t loka_cluster_file_write(const char *path, const loka_cluster_file_t *file,
                                      loka_error_t *error)
{
    char *json = to_json(file), *draft = loka_heap_format("%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    loka_status_t status = LOKA_OK;
    if (descriptor < 0 || dprintf(descriptor, "%s\n", json) < 0 || fsync(descriptor) != 0 ||
        rename(draft, path) != 0)
        status = loka_error_set(error, LOKA_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (descriptor >= 0) {
        close(descriptor);
        if (status != LOKA_OK)
            unlink(draft);
    }
    free(draft);
    free(json);
    return status;
}

void loka_cluster_file_free(loka_cluster_file_t *file)
{
    for (char **endpoint = file->naming; endpoint && *endpoint; endpoint++)
        free(*endpoint);
    free(file->naming);
    free(file->path);
    *file = (loka_cluster_file_t){ 0 };
}

void loka_keys_from_token(const char *token, loka_keys_t *keys)
{
    static const uint8_t purpose[] = "loka token to CURVE";
    uint8_t secret[KEY_BYTES], public[KEY_BYTES];
    crypto_generichash(secret, sizeof secret, (const uint8_t *)token, strlen(token), purpose,
                       sizeof purpose - 1);
    crypto_scalarmult_base(public, secret);
    zmq_z85_encode(keys->secret_key, secret, sizeof secret);
    zmq_z85_encode(keys->public_key, public, sizeof public);
}
