//go:build lab

package lab_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/fixtures"
	"thrum/test/harness"
	"thrum/test/lab"
)

var largeLogs = []string{"generated/large", "public/rapids-dataproc-3.5-q72", "public/rapids-yarn-failures"}

func unpacked(b *testing.B, name string) []byte {
	b.Helper()
	files, _ := filepath.Glob(filepath.Join(fixtures.Shared(b, "spark/"+name), "log", "*"))
	decoder, _ := zstd.NewReader(nil) // it has no options to refuse
	defer decoder.Close()
	text, err := decoder.DecodeAll(fixtures.Read(b, files[0]), nil)
	if err != nil {
		b.Fatal(err)
	}
	return text
}

// cost is what a process took.
type cost struct {
	cpu     time.Duration
	peakMiB float64
}

// analyze runs thrum under GNU time. A child's own peak starts at its parent's, which here holds the logs.
func analyze(b *testing.B, path string, stdin io.Reader) (c cost, tasks float64) {
	b.Helper()
	report := filepath.Join(b.TempDir(), "time")
	cmd := suite.Command(b, "analyze", "--format", "json", path)
	cmd.Path, cmd.Args, cmd.Stdin = "/usr/bin/time", append([]string{"time", "-f", "%M", "-o", report}, cmd.Args...), stdin
	out, err := cmd.Output()
	var answer harness.Answer
	if err := cmp.Or(err, json.Unmarshal(out, &answer)); err != nil {
		b.Fatal(err)
	}
	kib, _ := strconv.ParseFloat(strings.TrimSpace(string(fixtures.Read(b, report))), 64)
	return cost{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), kib / 1024}, answer.Rows[0].Number("succeeded_tasks")
}

func cpuOf(b *testing.B, pid int) time.Duration {
	b.Helper()
	seconds, err := harness.CPUSeconds(pid)
	if err != nil {
		b.Fatal(err)
	}
	return time.Duration(seconds * float64(time.Second))
}

// throughServe gives serve's CPU seconds for one log, as a mean of 20: to download its zip, read it and store the result.
func throughServe(b *testing.B, path string) float64 {
	const count = 20
	rm, history := fake.StartRM(b), fake.StartSparkHistory(b)
	history.PutFiles("all", map[string][]byte{filepath.Base(path): fixtures.Read(b, path)})
	history.SetFault(fake.On("/logs", func(_ http.ResponseWriter, r *http.Request) bool {
		r.URL.Path = "/api/v1/applications/all/logs"
		return false
	}))
	th := suite.Serve(b, "--rm", rm.URL, "--spark-history", history.URL, "--poll", "2s")
	defer th.Stop()
	th.Source("resourcemanager", "ok", "")
	before := th.CPUSeconds()
	for i := range count {
		rm.Put(fake.Finished(i, "SPARK", time.Now(), 1e9))
	}
	th.Until("all are read", func() bool {
		return storetest.Query[int](b, th.DSN, "SELECT count(*) FROM apps WHERE evidence = 'engine'")[0] == count
	})
	return (th.CPUSeconds() - before) / count
}

// BenchmarkAgainstTheHistoryServer has both read the same files in turn. Each is a copy under a new
// id, so that the server replays it. The first copies only warm the server up.
func BenchmarkAgainstTheHistoryServer(b *testing.B) {
	const warming, copies = 4, 9
	suffixes := []string{"", ".zstd"}
	id := func(log, packing, round int) string {
		return fmt.Sprintf("application_1_%d%d%d", log+1, packing, round)
	}
	cluster := start(b, lab.Options{SparkHistoryOnly: func(folder string) error {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(512<<10)) // as Spark's level 1
		for log, name := range largeLogs {
			text := unpacked(b, name)
			at := regexp.MustCompile(`"App ID":"([^"]*)"`).FindSubmatchIndex(text)
			for packing, suffix := range suffixes {
				for copy := range copies {
					data := slices.Concat(text[:at[2]], []byte(id(log, packing, copy)), text[at[3]:])
					if suffix != "" {
						data = encoder.EncodeAll(data, nil)
					}
					if err := os.WriteFile(filepath.Join(folder, id(log, packing, copy)+suffix), data, 0o644); err != nil {
						return err
					}
				}
			}
		}
		return nil
	}})
	api, pid := cluster.SparkHistory()+"/api/v1/applications", cluster.PIDs["spark-history"]
	for listed := 0; listed < len(largeLogs)*len(suffixes)*copies; time.Sleep(time.Second) {
		body, _ := lab.Get(b.Context(), api)
		listed = bytes.Count(body, []byte(`"attempts"`))
	}
	for log, name := range largeLogs {
		for packing, suffix := range suffixes {
			var server, ours []time.Duration
			var peakMiB float64
			for copy := range copies {
				before := cpuOf(b, pid)
				if _, err := lab.Get(b.Context(), api+"/"+id(log, packing, copy)+"/allexecutors"); err != nil {
					b.Fatal(err)
				}
				replay := cpuOf(b, pid) - before
				time.Sleep(time.Second) // for its compilers and collectors to rest
				if own, _ := analyze(b, filepath.Join(cluster.SparkLogs(), id(log, packing, copy)+suffix), nil); copy >= warming {
					server, ours, peakMiB = append(server, replay), append(ours, own.cpu), max(peakMiB, own.peakMiB)
				}
			}
			served := throughServe(b, filepath.Join(cluster.SparkLogs(), id(log, packing, 0)+suffix))
			slices.Sort(server)
			slices.Sort(ours)
			middle := len(ours) / 2
			fmt.Printf("%-38s server %5.2f s, thrum %5.3f s and %2.0f MiB: 1/%.0f; through serve %5.3f s: 1/%.0f\n", name+suffix, server[middle].Seconds(),
				ours[middle].Seconds(), peakMiB, float64(server[middle])/float64(ours[middle]), served, server[middle].Seconds()/served)
		}
	}
}

// BenchmarkTenGigabytes pipes in the large log again and again, each time with new stages and later times.
func BenchmarkTenGigabytes(b *testing.B) {
	text := unpacked(b, largeLogs[0])
	rounds := 10_000_000_000/len(text) + 1
	reader, writer := io.Pipe()
	go func() {
		for round := 1; round <= rounds; round++ {
			again := bytes.ReplaceAll(text, []byte(`"Stage ID":`), fmt.Appendf(nil, `"Stage ID":%d000`, round))
			_, _ = writer.Write(bytes.ReplaceAll(again, []byte(`":17989`), fmt.Appendf(nil, `":%d`, 17989+round)))
		}
		_ = writer.Close()
	}()
	own, tasks := analyze(b, "/dev/stdin", reader)
	b.ReportMetric(own.peakMiB, "MiB")
	b.ReportMetric(own.cpu.Seconds(), "CPU-s")
	b.ReportMetric(tasks, "tasks")
}
