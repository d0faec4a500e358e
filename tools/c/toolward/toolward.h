// Offers C functions as tools, by speaking the WASI command protocol.
//
// The readers expect valid JSON, which is all that the host passes. Each call gets a fresh
// instance, so nothing that they allocate needs to be freed.

#ifndef TOOLWARD_H
#define TOOLWARD_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What `run` returns. With any but TW_OK, stderr is the message.
enum { TW_OK = 0, TW_FAILED = 1, TW_RETRYABLE = 75, TW_FATAL = 77 };

// JSON written in place, as a string.
#define TW_JSON(...) #__VA_ARGS__

// The start of a JSON value, or NULL for one that is absent.
typedef const char *tw_json;

typedef struct {
    const char *name;
    const char *description;
    const char *input_schema;   // JSON
    const char *risk;           // safe, low, high or forbidden
    int (*run)(tw_json arguments);  // prints the result
    // The rest is optional.
    const char *output_schema;  // JSON
    const char *needs;          // JSON, such as ["files:read"]
    const char *version;
    bool idempotent;
} tw_tool;

static inline void *tw_resize(void *block, size_t size) {
    block = realloc(block, size);
    if (!block) {
        fputs("out of memory", stderr);
        exit(TW_FAILED);
    }
    return block;
}

static inline const char *tw_skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

// The first byte after a value.
static inline const char *tw_end(tw_json at) {
    if (!strchr("\"[{", *at)) return at + strcspn(at, ",]} \t\r\n");
    size_t depth = 0;
    do {
        if (*at == '"') {
            for (at++; *at != '"'; at++) at += *at == '\\';
        }
        depth += *at == '[' || *at == '{';
        depth -= *at == ']' || *at == '}';
        at++;
    } while (depth > 0);
    return at;
}

static inline unsigned tw_hex4(const char *at) {
    const char digits[] = {at[0], at[1], at[2], at[3], 0};
    return (unsigned)strtoul(digits, NULL, 16);
}

// Decodes the \u escape or pair whose digits start at `*at`, and writes it as UTF-8.
static inline char *tw_decode_unicode(const char **at, char *out) {
    unsigned point = tw_hex4(*at);
    *at += 4;
    if (point >> 10 == 0x36 && strncmp(*at, "\\u", 2) == 0 && tw_hex4(*at + 2) >> 10 == 0x37) {
        point = 0x10000 + ((point & 0x3ff) << 10) + (tw_hex4(*at + 2) & 0x3ff);
        *at += 6;
    } else if (point >> 11 == 0x1b) {
        point = 0xfffd;  // Half of a pair.
    }
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[trailing] | point >> 6 * trailing);
    while (trailing--) *out++ = (char)(0x80 | (point >> 6 * trailing & 0x3f));
    return out;
}

// A string as UTF-8 with a final NUL, or NULL if the value is not a string.
// It may hold NULs of its own, so `length`, unless NULL, receives its size.
static inline char *tw_string(tw_json value, size_t *length) {
    if (length) *length = 0;
    if (!value || *value != '"') return NULL;
    char *text = tw_resize(NULL, (size_t)(tw_end(value) - value)), *out = text;
    for (const char *at = value + 1; *at != '"';) {
        if (*at != '\\') {
            *out++ = *at++;
        } else if (at[1] == 'u') {
            at += 2;
            out = tw_decode_unicode(&at, out);
        } else {
            static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
            const char *letter = strchr(letters, at[1]);
            *out++ = letter ? controls[letter - letters] : at[1];
            at += 2;
        }
    }
    *out = 0;
    if (length) *length = (size_t)(out - text);
    return text;
}

static inline double tw_number(tw_json value, double otherwise) {
    return value && strchr("-0123456789", *value) ? strtod(value, NULL) : otherwise;
}

static inline bool tw_bool(tw_json value, bool otherwise) {
    return value && strchr("tf", *value) ? *value == 't' : otherwise;
}

// An array's first item, or NULL.
static inline tw_json tw_first(tw_json array) {
    if (!array || *array != '[') return NULL;
    const char *at = tw_skip_space(array + 1);
    return *at == ']' ? NULL : at;
}

// The item after this one, or NULL.
static inline tw_json tw_next(tw_json item) {
    const char *at = tw_skip_space(tw_end(item));
    return *at == ',' ? tw_skip_space(at + 1) : NULL;
}

// An object's value for `name`, or NULL.
static inline tw_json tw_field(tw_json object, const char *name) {
    if (!object || *object != '{') return NULL;
    for (tw_json key = tw_skip_space(object + 1); key && *key == '"';) {
        size_t length;
        char *found = tw_string(key, &length);
        bool matches = length == strlen(name) && strcmp(found, name) == 0;
        free(found);
        tw_json value = tw_skip_space(tw_skip_space(tw_end(key)) + 1);
        if (matches) return value;
        key = tw_next(value);
    }
    return NULL;
}

// Prints UTF-8 text as a JSON string.
static inline void tw_print_string(const char *text, size_t length) {
    putchar('"');
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte < 0x20 || byte == '"' || byte == '\\') {
            printf("\\u%04x", byte);
        } else {
            putchar(byte);
        }
    }
    putchar('"');
}

static inline void tw_print_text_field(const char *name, const char *text) {
    if (!text) return;
    printf("\"%s\":", name);
    tw_print_string(text, strlen(text));
    putchar(',');
}

static inline void tw_describe(const tw_tool *tool) {
    putchar('{');
    tw_print_text_field("name", tool->name);
    tw_print_text_field("version", tool->version);
    tw_print_text_field("description", tool->description);
    tw_print_text_field("risk", tool->risk);
    if (tool->input_schema) printf("\"input_schema\":%s,", tool->input_schema);
    if (tool->output_schema) printf("\"output_schema\":%s,", tool->output_schema);
    if (tool->needs) printf("\"needs\":%s,", tool->needs);
    printf("\"idempotent\":%s}", tool->idempotent ? "true" : "false");
}

static inline char *tw_read_stdin(void) {
    size_t size = 0, capacity = 4096;
    char *text = NULL;
    do {
        text = tw_resize(text, capacity *= 2);
        size += fread(text + size, 1, capacity - size, stdin);
    } while (size == capacity);
    text[size] = 0;
    return text;
}

// Serves the tools. Return its result from main.
static inline int tw_main(int argc, char **argv, const tw_tool *tools, size_t count) {
    if (argc == 2 && strcmp(argv[1], "describe") == 0) {
        putchar('[');
        for (size_t i = 0; i < count; i++) {
            if (i > 0) putchar(',');
            tw_describe(&tools[i]);
        }
        putchar(']');
        return TW_OK;
    }
    for (size_t i = 0; argc == 3 && strcmp(argv[1], "call") == 0 && i < count; i++) {
        if (strcmp(argv[2], tools[i].name) == 0) return tools[i].run(tw_skip_space(tw_read_stdin()));
    }
    fputs("usage: describe | call NAME < arguments.json\n", stderr);
    return TW_FAILED;
}

#endif
