// Package toolward offers Go functions as tools, by speaking the WASI command protocol.
package toolward

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
)

// Risk says how much harm a call can do. The host may raise it.
type Risk string

const (
	Safe      Risk = "safe"
	Low       Risk = "low"
	High      Risk = "high"
	Forbidden Risk = "forbidden"
)

// Schema is the text of a JSON Schema.
type Schema string

// MarshalJSON writes the schema as JSON, not as a string.
func (schema Schema) MarshalJSON() ([]byte, error) { return []byte(schema), nil }

// Tool is one tool of this program.
type Tool struct {
	Name         string `json:"name"`
	Version      string `json:"version,omitempty"`
	Description  string `json:"description"`
	InputSchema  Schema `json:"input_schema"`
	OutputSchema Schema `json:"output_schema,omitempty"`
	Risk         Risk   `json:"risk"`
	// Idempotent lets the host retry a call.
	Idempotent bool `json:"idempotent"`
	// Needs lists capabilities such as "files:read" or "env:TZ". Asking grants nothing.
	Needs []string `json:"needs,omitempty"`
	// Run turns the arguments, as JSON, into what to print. Func makes one.
	Run func(arguments []byte) ([]byte, error) `json:"-"`
}

// Func adapts a typed function. A string result is text, and any other is JSON.
func Func[Arguments, Result any](function func(Arguments) (Result, error)) func([]byte) ([]byte, error) {
	return func(encoded []byte) ([]byte, error) {
		var arguments Arguments
		if err := json.Unmarshal(encoded, &arguments); err != nil {
			return nil, err
		}
		result, err := function(arguments)
		if err != nil {
			return nil, err
		}
		if text, isText := any(result).(string); isText {
			return []byte(text), nil
		}
		return json.Marshal(result)
	}
}

type exitError struct {
	error
	status int
}

func (exit exitError) Unwrap() error { return exit.error }

// Retryable marks a passing fault.
func Retryable(err error) error { return exitError{err, 75} }

// Fatal says that no call will succeed. The tool is withdrawn for the task.
func Fatal(err error) error { return exitError{err, 77} }

// Main serves the tools. Call it from main.
func Main(tools ...Tool) {
	output, err := answer(tools, os.Args[1:])
	if err == nil {
		_, err = os.Stdout.Write(output)
	}
	if err != nil {
		exit := exitError{status: 1}
		errors.As(err, &exit)
		fmt.Fprintln(os.Stderr, withErrorBody(err.Error()))
		os.Exit(exit.status)
	}
}

func answer(tools []Tool, command []string) (output []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v%s", cause, panicStack())
		}
	}()
	if len(command) == 1 && command[0] == "describe" {
		return json.Marshal(tools)
	}
	for _, tool := range tools {
		if len(command) == 2 && command[0] == "call" && command[1] == tool.Name {
			arguments, err := io.ReadAll(os.Stdin)
			if err != nil {
				return nil, err
			}
			return tool.Run(arguments)
		}
	}
	return nil, errors.New("usage: describe | call NAME < arguments.json")
}

// errorAnswer describes the latest HTTP response, if it was an error.
var errorAnswer struct{ status, body string }

// withErrorBody adds the server's reason, which a model needs to correct its call, and most code leaves out.
func withErrorBody(message string) string {
	if strings.Contains(message, errorAnswer.body) {
		return message
	}
	return fmt.Sprintf("%s\n%s: %s", message, errorAnswer.status, errorAnswer.body)
}

// panicStack has a line for each place that led to the panic being recovered, other than the runtime's and ours.
func panicStack() string {
	const maxFrames = 16
	callers := make([]uintptr, maxFrames)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	own, _ := frames.Next()
	sdk := strings.TrimSuffix(own.File, "toolward.go")
	module := ""
	if build, known := debug.ReadBuildInfo(); known {
		module = build.Main.Path + "/"
	}
	var stack strings.Builder
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.File, sdk) && !strings.HasPrefix(frame.Function, "runtime.") {
			fmt.Fprintf(&stack, "\n  at %s:%d", strings.TrimPrefix(frame.File, module), frame.Line)
		}
	}
	return stack.String()
}
