package toolward

import (
	"context"
	"errors"
	"io"
	"runtime"
	"time"
	"unsafe"
)

// The host's imports, as docs/commands-as-tools.md describes them.

//go:wasmimport toolward state
func hostState(operation uint32, key unsafe.Pointer, keyLength uint32, value unsafe.Pointer, valueLength uint32) uint32

//go:wasmimport toolward wait
func hostWait(answer, milliseconds uint32) int32

//go:wasmimport toolward read
func hostRead(answer uint32, into unsafe.Pointer)

//go:wasmimport toolward close
func hostClose(answer uint32)

// The first byte of a part.
const (
	dataPart           = 0
	transientErrorPart = 2
)

// waiting counts the goroutines that wait for the host. There is one thread, so it needs no lock.
var waiting int

// hostAnswer is what the host has to say to one request.
type hostAnswer struct {
	number   uint32
	isClosed bool
}

func start(bytes []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(bytes)) }

// next returns the next part, or io.EOF.
func (answer *hostAnswer) next(ctx context.Context) ([]byte, error) {
	waiting++
	defer func() { waiting-- }()
	for !answer.isClosed {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// Waiting in the host stops every goroutine, so it is brief, and only for one that waits alone.
		var length int32
		if waiting == 1 {
			length = hostWait(answer.number, 5)
		} else {
			length = hostWait(answer.number, 0)
		}
		switch {
		case length > 0:
			return answer.read(length)
		case length == 0:
			return nil, io.EOF
		case waiting == 1:
			runtime.Gosched()
		default:
			time.Sleep(2 * time.Millisecond)
		}
	}
	return nil, errors.New("read on a closed body")
}

func (answer *hostAnswer) read(length int32) ([]byte, error) {
	part := make([]byte, length)
	hostRead(answer.number, start(part))
	switch part[0] {
	case dataPart:
		return part[1:], nil
	case transientErrorPart:
		return nil, Retryable(errors.New(string(part[1:])))
	}
	return nil, errors.New(string(part[1:]))
}

func (answer *hostAnswer) close() {
	if !answer.isClosed {
		answer.isClosed = true
		hostClose(answer.number)
	}
}

func useState(operation stateOperation, key string, value []byte) ([]byte, error) {
	name := []byte(key)
	answer := hostAnswer{number: hostState(uint32(operation), start(name), uint32(len(name)), start(value), uint32(len(value)))}
	defer answer.close()
	data, err := answer.next(context.Background())
	if err == io.EOF {
		return nil, nil
	}
	return data, err
}
