// Calls a tool's function from a native test. Include this first, then the tool's source.

#ifndef TOOLWARD_TESTING_H
#define TOOLWARD_TESTING_H

#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <unistd.h>

#include "toolward.h"

typedef struct {
    int status;
    // What it printed to stdout, which is the result, and to stderr, which is the message of a failure.
    char *result, *message;
} tw_outcome;

static inline int tw_divert(FILE *stream, FILE *to) {
    fflush(stream);
    int original = dup(fileno(stream));
    dup2(fileno(to), fileno(stream));
    return original;
}

// Ends a diversion, and returns what was written meanwhile.
static inline char *tw_collect(FILE *stream, FILE *from, int original) {
    fflush(stream);
    dup2(original, fileno(stream));
    close(original);
    size_t length = (size_t)lseek(fileno(from), 0, SEEK_END);
    char *text = calloc(length + 1, 1);
    if (!text || pread(fileno(from), text, length, 0) < 0) abort();
    fclose(from);
    return text;
}

static inline tw_outcome tw_call(int (*run)(tw_json), const char *arguments) {
    FILE *result = tmpfile(), *message = tmpfile();
    if (!result || !message) abort();
    int real_stdout = tw_divert(stdout, result);
    int real_stderr = tw_divert(stderr, message);
    tw_outcome outcome = {.status = run(tw_skip_space(arguments))};
    outcome.result = tw_collect(stdout, result, real_stdout);
    outcome.message = tw_collect(stderr, message, real_stderr);
    return outcome;
}

#endif
