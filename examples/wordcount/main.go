// Wordcount prints the commonest word of a file. Its benchmark shows benchmarks.Command.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: wordcount FILE")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	counts, commonest := map[string]int{}, ""
	for word := range strings.FieldsSeq(strings.ToLower(string(text))) {
		if counts[word]++; counts[word] > counts[commonest] {
			commonest = word
		}
	}
	fmt.Println(commonest, counts[commonest])
}
