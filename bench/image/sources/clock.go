// `clock COUNT` reads the time so often, and prints what calls.c does.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

func main() {
	calls, _ := strconv.Atoi(os.Args[1])
	start := time.Now()
	last, right := start, 0
	for i := 0; i < calls; i++ {
		now := time.Now()
		if !now.Before(last) {
			right++
		}
		last = now
	}
	fmt.Printf("%d\n%f\n", right, float64(last.Sub(start))/float64(calls))
}
