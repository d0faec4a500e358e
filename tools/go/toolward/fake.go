//go:build !wasip1

package toolward

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Outside the sandbox, state lasts as long as the process, or the test.
var (
	stored     = map[string][]byte{}
	storedLock sync.Mutex
)

func useState(operation stateOperation, key string, value []byte) ([]byte, error) {
	storedLock.Lock()
	defer storedLock.Unlock()
	switch operation {
	case getState:
		return stored[key], nil
	case setState:
		stored[key] = value
	case deleteState:
		delete(stored, key)
	case listState:
		keys := []string{}
		for name := range stored {
			if strings.HasPrefix(name, key) {
				keys = append(keys, name)
			}
		}
		slices.Sort(keys)
		return json.Marshal(keys)
	}
	return nil, nil
}

// Fake gives a test an empty state, and has handler answer every request of http.DefaultTransport, whatever its
// host. With a nil handler, each gets 404. Both are global, so such tests cannot run in parallel.
func Fake(test interface{ Cleanup(func()) }, handler http.Handler) {
	if handler == nil {
		handler = http.NotFoundHandler()
	}
	server := httptest.NewServer(handler)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	realTransport := http.DefaultTransport
	http.DefaultTransport = &http.Transport{DialContext: dial, DialTLSContext: dial}
	earlier := maps.Clone(stored)
	clear(stored)
	test.Cleanup(func() {
		http.DefaultTransport = realTransport
		stored = earlier
		server.Close()
	})
}
