package main

import (
	"bytes"
	"os"
	"testing"
)

func TestThePagesAreCurrent(t *testing.T) {
	for path, want := range pages() {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale (%v): run go generate ./docs/...", path, err)
		}
	}
}
