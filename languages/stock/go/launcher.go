// Runs the test's functions, which test.sh lists at the end of this file.
package main

import (
	"errors"
	"solution"
	"testing"
	"tokenSECRET"
)

var testMain func()

// The answer could set the flags that choose among the tests.
func refusePatterns(pattern, name string) (bool, error) {
	return false, errors.New("every test must run")
}

func runAll(t *testing.T) {
	ended := 0
	// This returns only when the tests that run in parallel have ended too.
	t.Run("", func(t *testing.T) {
		for _, test := range tests {
			t.Run("", func(t *testing.T) {
				test(t)
				ended++
			})
		}
	})
	if ended == 0 && !t.Failed() {
		t.Error("every test was skipped")
	}
	if !t.Failed() {
		tokenSECRET.Exit(0)
	}
	println("\nAssertion failed: the test did not pass")
}

func main() {
	if len(tests) > 0 {
		testing.Main(refusePatterns, []testing.InternalTest{{Name: "Test", F: runAll}}, nil, nil)
	}
	testMain()
	tokenSECRET.Exit(0)
}
