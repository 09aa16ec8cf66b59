/* The file that lets a process into a cluster:
 *
 *     {"naming": ["tcp://host:7401"], "server_key": "Z85",
 *      "public_key": "Z85", "secret_key": "Z85"}
 *
 * `server_key` is the cluster's public key, and the other two are the holder's own pair. Services
 * hold the cluster's pair itself. Keys are used on tcp:// only, so ipc:// needs none. */
#ifndef LOKA_BUS_CLUSTER_FILE_H
#define LOKA_BUS_CLUSTER_FILE_H

#include <loka/status.h>

enum { LOKA_KEY_TEXT_SIZE = 41 }; /* Z85, with its NUL. */

typedef struct {
    char server_key[LOKA_KEY_TEXT_SIZE];
    char public_key[LOKA_KEY_TEXT_SIZE], secret_key[LOKA_KEY_TEXT_SIZE];
} loka_keys_t;

typedef struct {
    char **naming; /* Ends with NULL. */
    loka_keys_t keys;
    char *path; /* Where it was read from, in full. */
} loka_cluster_file_t;

/* `path`; when NULL, $LOKA_CLUSTER, or else cluster.json in $LOKA_DATA or ./.loka. */
loka_status_t loka_cluster_file_read(const char *path, loka_cluster_file_t *out,
                                     loka_error_t *error);
/* Atomically, and readable by its owner alone. */
loka_status_t loka_cluster_file_write(const char *path, const loka_cluster_file_t *file,
                                      loka_error_t *error);
void loka_cluster_file_free(loka_cluster_file_t *file);

/* The CURVE pair that a token stands for. The cluster stores only the public half. Leaves
 * `server_key` as it is. */
void loka_keys_from_token(const char *token, loka_keys_t *keys);

#endif
