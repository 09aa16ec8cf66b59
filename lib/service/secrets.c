#include "service/secrets.h"

#include <czmq.h>
#include <sodium.h>

void loka_keys_generate(loka_keys_t *keys)
{
    zsys_handler_set(NULL); /* Or CZMQ may take SIGINT and SIGTERM for itself. */
    zcert_t *certificate = zcert_new();
    assert(certificate);
    memcpy(keys->server_key, zcert_public_txt(certificate), LOKA_KEY_TEXT_SIZE);
    memcpy(keys->public_key, zcert_public_txt(certificate), LOKA_KEY_TEXT_SIZE);
    memcpy(keys->secret_key, zcert_secret_txt(certificate), LOKA_KEY_TEXT_SIZE);
    zcert_destroy(&certificate);
}

void loka_token_generate(char token[LOKA_TOKEN_SIZE])
{
    uint8_t bits[LOKA_TOKEN_SIZE / 2];
    randombytes_buf(bits, sizeof bits);
    sodium_bin2hex(token, LOKA_TOKEN_SIZE, bits, sizeof bits);
}

void loka_token_key(const char *token, char key[LOKA_KEY_TEXT_SIZE])
{
    loka_keys_t keys;
    loka_keys_from_token(token, &keys);
    memcpy(key, keys.public_key, LOKA_KEY_TEXT_SIZE);
}
