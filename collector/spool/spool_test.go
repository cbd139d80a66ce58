package spool

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"thrum/model"
)

func TestBatchesComeBackInOrderWithZeroStillApartFromUnknown(t *testing.T) {
	s := Spool{Dir: t.TempDir() + "/new", MaxBytes: 1 << 20}
	var want, got []model.Batch
	for i := range int64(3) {
		batch := model.Batch{At: time.Unix(i, 5).UTC(), Term: i, Apps: []model.App{{ID: "a", Name: "\"\u2028<", MBSeconds: new(int64(0))}}, Poll: &model.Poll{Covers: time.Second}}
		batch.Poll.Queues.Samples = []model.Sample[model.QueueKey, model.QueueSample]{{Key: model.QueueKey{Path: "root"}, Value: model.QueueSample{PendingMB: new(int64(0))}}}
		if want = append(want, batch); s.Add(&batch) != nil {
			t.Fatal("not added")
		}
	}
	down, bad := errors.New("down"), errors.New("bad")
	if s.Add(&model.Batch{Term: -1}) != nil {
		t.Fatal("not added")
	}
	for _, wantErr := range []error{down, bad, nil} {
		if _, err := s.Drain(func(batches ...model.Batch) error {
			if errors.Is(wantErr, down) || batches[len(batches)-1].Term < 0 {
				return wantErr
			}
			got = append(got, batches...)
			return nil
		}, func(err error) bool { return errors.Is(err, bad) }); !errors.Is(err, wantErr) {
			t.Error(err)
		}
	}
	if left, _, _ := s.Size(); cmp.Diff(want, got) != "" || left > 0 {
		t.Error(left, cmp.Diff(want, got))
	}
	if s.MaxBytes = 10; !errors.Is(s.Add(&want[0]), ErrFull) {
		t.Error("it took more than its limit")
	}
}
