package main

import (
	"testing"

	"example/tool/toolward"
)

func TestTheWordsOfATextAreCounted(t *testing.T) {
	// The state starts empty. A handler in place of nil would answer the tool's HTTP requests.
	toolward.Fake(t, nil)
	if got, err := countWords(arguments{Text: "hello there"}); got != "hello there (words: 2)" {
		t.Errorf("got %q and %v", got, err)
	}
	if _, err := countWords(arguments{Text: " "}); err == nil {
		t.Error("a text with no words was counted")
	}
}
