// Package spool keeps polls on disk while the database cannot take them.
package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/zstd"

	"thrum/model"
)

// suffix names the format: a model.Batch as JSON, under zstd, which adds a checksum.
const suffix = ".v1.json.zst"

// ErrFull is a spool at its limit.
var ErrFull = errors.New("the spool is full")

// Spool is one cluster's folder of batches. Instances on one machine share it, as storing a batch twice changes nothing.
type Spool struct {
	Dir      string
	MaxBytes int64
}

// Size gives the number of batches that wait, and their bytes.
func (s Spool) Size() (batches int, size int64, err error) {
	entries, err := s.waiting()
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // unless it has just been stored
			size += info.Size()
		}
	}
	return len(entries), size, err
}

// waiting is oldest first.
func (s Spool) waiting() (waiting []fs.DirEntry, err error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			waiting = append(waiting, entry)
		}
	}
	return waiting, err
}

// Add writes a batch so that it outlasts a power cut, or not at all.
func (s Spool) Add(batch *model.Batch) error {
	var packed bytes.Buffer
	packer, err := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(packer).Encode(batch), packer.Close()); err != nil {
		return err
	}
	if _, size, err := s.Size(); err != nil {
		return err
	} else if size+int64(packed.Len()) > s.MaxBytes {
		return fmt.Errorf("%w, at %s", ErrFull, model.Size(float64(s.MaxBytes)/(1<<20)))
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.Dir, fmt.Sprintf("%020d-", time.Now().UnixNano()))
	if err != nil {
		return err
	}
	_, err = packed.WriteTo(file)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), file.Name()+suffix); err != nil {
		return err
	}
	dir, err := os.Open(s.Dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Drain stores the batches, oldest first, until none is left or one fails. One that is damaged, or whose
// error isFinal, is renamed to end in .refused, so that it is kept and holds up no other.
func (s Spool) Drain(store func(...model.Batch) error, isFinal func(error) bool) (stored int, err error) {
	// Small ones go together, to catch up even while each transaction waits for its turn.
	for togetherBytes := 256 << 10; ; {
		entries, err := s.waiting()
		if len(entries) == 0 {
			return stored, err
		}
		paths, batches, err := s.read(entries, togetherBytes)
		if err == nil && len(batches) > 0 {
			if err = store(batches...); err != nil && isFinal(err) {
				err = fmt.Errorf("%w: %w", errRefused, err)
			}
		}
		switch refused := errors.Is(err, errRefused); {
		case refused && len(paths) > 1: // to find which
			togetherBytes = 0
			continue
		case refused:
			return stored, errors.Join(fmt.Errorf("%s %w", paths[0], err), os.Rename(paths[0], paths[0]+".refused"))
		case err != nil:
			return stored, err
		}
		for _, path := range paths {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return stored, err
			}
		}
		stored += len(paths)
	}
}

var errRefused = errors.New("is set aside")

// read reads the first batches, until they are over a size.
func (s Spool) read(entries []fs.DirEntry, size int) (paths []string, batches []model.Batch, err error) {
	for _, entry := range entries {
		path := filepath.Join(s.Dir, entry.Name())
		packed, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) { // another instance has stored it
			continue
		} else if err != nil {
			return nil, nil, err
		}
		batch, err := unpack(packed)
		if paths = append(paths, path); err != nil {
			return paths, nil, fmt.Errorf("%w: %w", errRefused, err)
		}
		if batches, size = append(batches, *batch), size-len(packed); size <= 0 {
			break
		}
	}
	return paths, batches, nil
}

func unpack(packed []byte) (*model.Batch, error) {
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer unpacker.Close()
	text, err := unpacker.DecodeAll(packed, nil)
	if err != nil {
		return nil, err
	}
	var batch model.Batch
	return &batch, json.Unmarshal(text, &batch)
}
