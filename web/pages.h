/* The web pages, built into the program that serves them. */
#ifndef LOKA_WEB_PAGES_H
#define LOKA_WEB_PAGES_H

#include <stddef.h>

typedef struct {
    const char *path; /* Of the URL, such as "/" or "/viewer.js". */
    const char *type; /* For Content-Type. */
    const char *bytes;
    const size_t *size;
} loka_page_t;

/* Ends with a NULL path. */
extern const loka_page_t loka_pages[];

#endif
