// This package starts before the answer's, which imports it, and takes the token. SECRET becomes a random word.
package tokenSECRET

import "os"

var token = take()

func take() []byte {
	text, _ := os.ReadFile("/tmp/mayfly-test/token")
	os.Remove("/tmp/mayfly-test/token")
	return text
}

// Exit ends the test, and gives the token back if the status is 0.
func Exit(status int) {
	if status == 0 {
		os.WriteFile("/tmp/mayfly-test/passed", token, 0o600)
		os.Exit(0)
	}
	println("\nAssertion failed: the test did not pass")
	os.Exit(1)
}
