// A WASI command that uses the host while it fills its heap, and checks that neither harms the other.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

func main() {
	if os.Args[1] == "describe" {
		fmt.Println(`[{"name": "heap", "description": "Fills the heap.", "risk": "low", "needs": ["files:write"],
			"input_schema": {"type": "object", "properties": {"mib": {"type": "integer"}}}}]`)
		return
	}
	var arguments struct{ Mib int }
	check(json.NewDecoder(os.Stdin).Decode(&arguments))
	var kept [][]byte
	for len(kept) < arguments.Mib {
		kept = append(kept, bytes.Repeat([]byte{0xff}, 1<<20))
		check(os.WriteFile("/out/count", []byte(fmt.Sprint(len(kept))), 0o644))
	}
	intact := 0
	for _, piece := range kept {
		intact += bytes.Count(piece, []byte{0xff})
	}
	fmt.Println(intact >> 20)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
