package collector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"thrum/collector/hadoop"
	"thrum/collector/mapreduce"
	"thrum/collector/spark"
	"thrum/collector/tez"
	"thrum/model"
)

// source is a place that keeps one engine's records.
type source interface {
	// version is a light request that shows that it answers.
	version(ctx context.Context) (string, error)
	// fetch gives hadoop.ErrNotFound if it has no record yet. What is left to do once the source's
	// own work is over is done by calling its result.
	fetch(ctx context.Context, app *model.App, rounding model.Rounding) (func() (finding, error), error)
}

// finding is a lookup's result.
type finding struct {
	model.Facts
	unfinished bool // more of the record may yet appear
	// doubtful is set for what would mislead if more did, and so is kept only once that is ruled out.
	doubtful bool
}

func ready(found finding, err error) (func() (finding, error), error) {
	return func() (finding, error) { return found, nil }, err
}

type jobServer struct{ *mapreduce.History }

func (s jobServer) version(ctx context.Context) (string, error) { return s.Version(ctx) }

func (s jobServer) fetch(ctx context.Context, app *model.App, rounding model.Rounding) (func() (finding, error), error) {
	facts, err := s.Facts(ctx, app, rounding)
	return ready(finding{Facts: facts}, err)
}

func (s jobServer) list(ctx context.Context, from, to time.Time) ([]model.App, error) {
	return s.List(ctx, from, to)
}

type timelineServer struct{ tez.Timeline }

func (s timelineServer) version(ctx context.Context) (string, error) { return s.Version(ctx) }

func (s timelineServer) fetch(ctx context.Context, app *model.App, rounding model.Rounding) (func() (finding, error), error) {
	facts, err := s.Facts(ctx, app, rounding)
	empty := facts.Jobs == 0 // an idle session, or a server that lags
	return ready(finding{facts, facts.Partial || empty, empty}, err)
}

type sparkServer struct {
	client            *hadoop.Client
	address, spoolDir string
}

func (s sparkServer) version(ctx context.Context) (string, error) {
	return spark.Version(ctx, s.client, s.address)
}

func (s sparkServer) fetch(ctx context.Context, app *model.App, rounding model.Rounding) (func() (finding, error), error) {
	download, err := spark.Fetch(ctx, s.client, s.address, app.ID, s.spoolDir)
	return func() (finding, error) {
		log, err := download.Read(ctx)
		return sparkFinding(log, err, app, rounding)
	}, err
}

func (s sparkServer) list(ctx context.Context, from, to time.Time) ([]model.App, error) {
	return spark.List(ctx, s.client, s.address, from, to)
}

func sparkFinding(log *spark.Log, err error, app *model.App, rounding model.Rounding) (finding, error) {
	if errors.Is(err, spark.ErrNotALog) { // nothing has been flushed to it yet, or ever
		return finding{Facts: model.Facts{Reason: model.ReasonUnreadable}, unfinished: true}, nil
	} else if err != nil {
		return finding{}, err
	}
	return finding{Facts: log.Facts(app, rounding), unfinished: log.Unfinished(app)}, nil
}

// folder holds an engine's own files.
type folder struct {
	engine model.Engine
	tree   func(context.Context) fs.FS
}

func (f folder) version(ctx context.Context) (string, error) {
	info, err := fs.Stat(f.tree(ctx), ".")
	if err == nil && !info.IsDir() {
		err = fs.ErrInvalid
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if err != nil {
		return "", fmt.Errorf("the folder cannot be read: %w", err)
	}
	return "a folder", nil
}

func (f folder) fetch(ctx context.Context, app *model.App, rounding model.Rounding) (func() (finding, error), error) {
	var (
		found finding
		err   error
	)
	if f.engine == model.Spark {
		log, readErr := spark.ReadFolder(ctx, f.tree(ctx), app)
		found, err = sparkFinding(log, readErr, app, rounding)
	} else {
		found.Facts, err = mapreduce.ReadFolder(ctx, f.tree(ctx), app, rounding)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = hadoop.ErrNotFound
	} else if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w: %w", hadoop.ErrDenied, err)
	}
	return ready(found, err)
}
