// Ordinary code, with each part of the standard library that docs/languages/go.md lists.
package main

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"example/tool/toolward"
)

type arguments struct{ Client, URL, Body string }

var clients = map[string]*http.Client{
	"default":  http.DefaultClient,
	"own":      {Transport: &http.Transport{MaxIdleConns: 3, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}},
	"cloned":   {Transport: http.DefaultTransport.(*http.Transport).Clone()},
	"hasty":    {Timeout: 50 * time.Millisecond},
	"trusting": {Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}},
}

func request(args arguments) (string, error) {
	method := http.MethodGet
	if args.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, args.URL, strings.NewReader(args.Body))
	if err != nil {
		return "", err
	}
	request.Header.Set("X-Probe", "yes")
	request.Header.Set("Connection", "upgrade")
	response, err := clients[args.Client].Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func together(args arguments) (string, error) {
	done := make(chan error)
	for i := 0; i < 3; i++ {
		go func() {
			_, err := request(args)
			done <- err
		}()
	}
	return "met", errors.Join(<-done, <-done, <-done)
}

func dial(args arguments) (string, error) {
	_, err := net.Dial("tcp", args.URL)
	return "", err
}

func zone(arguments) (string, error) {
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	if err != nil {
		return "", err
	}
	return time.Unix(0, 0).In(tokyo).Format(time.RFC1123), nil
}

func tally(arguments) (string, error) {
	var count int
	_, err := toolward.GetState("count", &count)
	err = errors.Join(err, toolward.SetState("count", count+1), toolward.SetState("x", nil), toolward.DeleteState("x"))
	keys, listing := toolward.StateKeys("")
	return fmt.Sprint(count+1, keys), errors.Join(err, listing)
}

func crash(args arguments) (json.Number, error) {
	return []json.Number{}[len(args.Body)], nil
}

func scratch(arguments) (string, error) {
	folder, err := os.MkdirTemp("", "probe")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(folder+"/a.txt", []byte("kept"), 0o600); err != nil {
		return "", err
	}
	text, err := os.ReadFile(folder + "/a.txt")
	return string(text), err
}

func probe[Result any](name string, run func(arguments) (Result, error), needs ...string) toolward.Tool {
	return toolward.Tool{
		Name:        name,
		Description: "Probes " + name + ".",
		InputSchema: `{"type": "object"}`,
		Risk:        toolward.Safe,
		Needs:       needs,
		Run:         toolward.Func(run),
	}
}

func main() {
	toolward.Main(
		probe("request", request, "http:write"),
		probe("together", together, "http:read"),
		probe("dial", dial, "http:read"),
		probe("zone", zone),
		probe("tally", tally, "state:write"),
		probe("crash", crash),
		probe("scratch", scratch),
	)
}
