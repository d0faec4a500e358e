package main

import (
	"errors"
	"fmt"
	"strings"

	"example/tool/toolward"
)

type arguments struct {
	Text string `json:"text"`
}

func countWords(args arguments) (string, error) {
	words := strings.Fields(args.Text)
	if len(words) == 0 {
		return "", errors.New("the text has no words")
	}
	return fmt.Sprintf("%s (words: %d)", args.Text, len(words)), nil
}

func main() {
	toolward.Main(toolward.Tool{
		Name:        "{{name}}",
		Description: "Repeats a text, and says how many words it has.",
		Risk:        toolward.Safe,
		Idempotent:  true,
		InputSchema: `{
			"type": "object",
			"properties": {"text": {"type": "string", "description": "The text whose words to count."}},
			"required": ["text"],
			"additionalProperties": false
		}`,
		Run: toolward.Func(countWords),
	})
}
