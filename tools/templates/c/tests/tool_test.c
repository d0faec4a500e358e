// cc tests/tool_test.c && ./a.out

#include "../toolward/testing.h"

#define main tool_main
#include "../tool.c"
#undef main

int main(void) {
    tw_outcome counted = tw_call(count_words, TW_JSON({"text": "hello there"}));
    assert(counted.status == TW_OK && strcmp(counted.result, "hello there (words: 2)") == 0);
    assert(tw_call(count_words, TW_JSON({"text": " "})).status == TW_FAILED);
    puts("ok");
}
