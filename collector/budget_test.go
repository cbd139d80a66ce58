package collector

import (
	"errors"
	"testing"
)

func TestOnlyRealWorkWidensTheBudget(t *testing.T) {
	b, quick := newBudget(2), func() error { return nil }
	twoAtOnce := func() (second error) {
		first := b.spendLightly(t.Context(), 0, func() error {
			second = b.spendLightly(t.Context(), 0, quick)
			return nil
		})
		return errors.Join(first, second)
	}
	if err := errors.Join(b.spendLightly(t.Context(), 0, quick), twoAtOnce()); !errors.Is(err, errBusy) {
		t.Errorf("after a probe: %v", err)
	}
	if err := errors.Join(b.spend(t.Context(), 0, quick), twoAtOnce()); err != nil {
		t.Errorf("after a lookup: %v", err)
	}
}
