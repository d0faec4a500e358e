#include <ctype.h>

#include "toolward/toolward.h"

static int count_words(tw_json arguments) {
    size_t length, words = 0;
    const char *text = tw_string(tw_field(arguments, "text"), &length);
    for (size_t i = 0; i < length; i++) {
        words += !isspace((unsigned char)text[i]) && (i == 0 || isspace((unsigned char)text[i - 1]));
    }
    if (words == 0) {
        fputs("the text has no words", stderr);
        return TW_FAILED;
    }
    fwrite(text, 1, length, stdout);
    printf(" (words: %zu)", words);
    return TW_OK;
}

static const tw_tool tools[] = {{
    .name = "{{name}}",
    .description = "Repeats a text, and says how many words it has.",
    .risk = "safe",
    .idempotent = true,
    .input_schema = TW_JSON({
        "type": "object",
        "properties": {"text": {"type": "string", "description": "The text whose words to count."}},
        "required": ["text"],
        "additionalProperties": false
    }),
    .run = count_words,
}};

int main(int argc, char **argv) {
    return tw_main(argc, argv, tools, sizeof tools / sizeof *tools);
}
