/* New keys and tokens. */
#ifndef LOKA_SERVICE_SECRETS_H
#define LOKA_SERVICE_SECRETS_H

#include "bus/cluster_file.h"

enum { LOKA_TOKEN_SIZE = 33 }; /* With its NUL. */

/* A new cluster's CURVE pair, whose public half is also the `server_key`. */
void loka_keys_generate(loka_keys_t *keys);

/* 128 random bits in hexadecimal, which is safe in a link and on a command line. */
void loka_token_generate(char token[LOKA_TOKEN_SIZE]);
/* Where the catalogue's `token` shelf keeps it: the public key of loka_keys_from_token. */
void loka_token_key(const char *token, char key[LOKA_KEY_TEXT_SIZE]);

#endif
