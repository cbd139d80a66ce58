package spark

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/klauspost/compress/flate"

	"thrum/collector/hadoop"
	"thrum/model"
)

// MaxDownloadBytes bounds one application's zipped logs.
const MaxDownloadBytes = 16 << 30

// Version asks a History Server for its version, which costs it nothing.
func Version(ctx context.Context, client *hadoop.Client, server string) (string, error) {
	var reply struct {
		Spark string `json:"spark"`
	}
	err := client.GetJSON(ctx, hadoop.Request{URL: server + "/api/v1/version", MaxBytes: 1 << 20}, &reply)
	if err == nil && reply.Spark == "" {
		err = hadoop.ErrMalformed
	}
	return "Spark " + reply.Spark, err
}

// Download is an application's logs, waiting on disk. The zip gives its sizes last and a rolling
// log's parts in any order, so it cannot be read as it comes.
type Download struct {
	file *os.File
	size int64
}

// Fetch downloads the logs of all of an application's attempts. Unlike the History Server's other
// endpoints, this one does not make it replay them.
func Fetch(ctx context.Context, client *hadoop.Client, server, appID, spoolDir string) (*Download, error) {
	reply, err := client.Get(ctx, hadoop.Request{
		URL: server + "/api/v1/applications/" + url.PathEscape(appID) + "/logs", Accept: "*/*", MaxBytes: MaxDownloadBytes})
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	file, err := os.CreateTemp(spoolDir, "thrum-spark-")
	if err != nil {
		return nil, fmt.Errorf("spool an event log: %w", err)
	}
	// The log holds secrets. With no name, nobody can open it and a crash leaves nothing behind.
	err = os.Remove(file.Name())
	download := &Download{file: file}
	if err == nil {
		download.size, err = io.Copy(file, reply)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return download, nil
}

// Read reads the download and discards it.
func (d *Download) Read(ctx context.Context) (*Log, error) {
	defer d.file.Close()
	archive, err := zip.NewReader(d.file, d.size)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", hadoop.ErrMalformed, err)
	}
	SpeedUp(archive)
	return Read(ctx, archive)
}

// SpeedUp gives a zip a faster inflater than the standard one.
func SpeedUp(archive *zip.Reader) { archive.RegisterDecompressor(zip.Deflate, flate.NewReader) }

// List gives the applications that ended in a range. The server answers from its index, and does not know their queues or outcomes.
func List(ctx context.Context, client *hadoop.Client, server string, from, to time.Time) (apps []model.App, err error) {
	// With a Z in place of GMT, the server would drop the time of day.
	date := func(t time.Time) []string { return []string{t.UTC().Format("2006-01-02T15:04:05.000") + "GMT"} }
	var wire []struct {
		ID, Name string
		Attempts []struct {
			Started   int64  `json:"startTimeEpoch"`
			Ended     int64  `json:"endTimeEpoch"`
			User      string `json:"sparkUser"`
			Completed bool
		}
	}
	err = client.GetJSON(ctx, hadoop.Request{URL: server + "/api/v1/applications", MaxBytes: 256 << 20,
		Query: url.Values{"minEndDate": date(from), "maxEndDate": date(to)}}, &wire)
	for _, listed := range wire {
		if len(listed.Attempts) == 0 || !listed.Attempts[0].Completed { // the last comes first
			continue
		}
		last, first := listed.Attempts[0], listed.Attempts[len(listed.Attempts)-1]
		if app, ok := hadoop.Listed(listed.ID, listed.Name, last.User, "", first.Started, 0, last.Ended); ok {
			app.Type = "SPARK"
			apps = append(apps, app)
		}
	}
	return apps, err
}
