package main

import (
	"fmt"
	"net/http"
	"testing"

	"example/tool/toolward"
)

func TestRequestsAndStateAreFaked(t *testing.T) {
	toolward.Fake(t, http.HandlerFunc(func(answer http.ResponseWriter, sent *http.Request) {
		fmt.Fprint(answer, sent.Host, sent.URL)
	}))
	for _, scheme := range []string{"http", "https"} {
		if got, err := request(arguments{Client: "default", URL: scheme + "://api.invalid/a"}); got != "api.invalid/a" {
			t.Errorf("got %q and %v", got, err)
		}
	}
	toolward.SetState("count", 4)
	if got, err := tally(arguments{}); got != "5 [count]" {
		t.Errorf("got %q and %v", got, err)
	}
}
