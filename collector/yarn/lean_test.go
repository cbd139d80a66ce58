package yarn

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"testing"
	"testing/iotest"

	"thrum/test/fixtures"
)

func withoutRepeats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		delete(value, "resourceInformations")
		for _, inner := range value {
			withoutRepeats(inner)
		}
	case []any:
		for _, inner := range value {
			withoutRepeats(inner)
		}
	}
	return value
}

func FuzzLeanJSONLosesNothingElse(f *testing.F) {
	const start = `{"a":1` + repeatHead + repeatRest
	for _, seed := range []string{start + `{"name":"]}"}]},"b":2}`, start + `{"attributes":{"entry":[{}]}}]},"b":2}`, start + `],"c":3},"b":2}`, start + `"\"]}"]}}`, start + `]}}`} {
		f.Add([]byte(seed))
	}
	for _, version := range fixtures.Versions() {
		recorded := fixtures.Recorded(f, version, "capacity-scheduler.json")
		if kept, _ := io.ReadAll(newLean(bytes.NewReader(recorded))); 2*len(kept) > len(recorded) {
			f.Errorf("%s: %d of %d bytes are left", version, len(kept), len(recorded))
		}
		f.Add(recorded)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		whole, _ := io.ReadAll(newLean(bytes.NewReader(text)))
		trickled, err := io.ReadAll(newLean(iotest.OneByteReader(bytes.NewReader(text))))
		var want, got any
		if err != nil || !bytes.Equal(whole, trickled) {
			t.Errorf("%v: %s", err, trickled)
		} else if json.Unmarshal(text, &want) == nil && (json.Unmarshal(whole, &got) != nil || !reflect.DeepEqual(withoutRepeats(want), withoutRepeats(got))) {
			t.Errorf("%s", whole)
		}
	})
}
