package bench_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/fixtures"
)

// download is a public log as a History Server gives it: uncompressed, in a zip.
func download(b *testing.B, name string) []byte {
	files, _ := filepath.Glob(filepath.Join(fixtures.Shared(b, "spark/public/"+name), "log", "*"))
	decoder, _ := zstd.NewReader(nil) // it has no options to refuse
	defer decoder.Close()
	text, err := decoder.DecodeAll(fixtures.Read(b, files[0]), nil)
	must(b, err)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	file, _ := archive.Create("log") // a Buffer never fails
	_, _ = file.Write(text)
	must(b, archive.Close())
	b.Logf("%s: %.1f MB", name, float64(len(text))/1e6)
	return zipped.Bytes()
}

// BenchmarkAnalysis is from a started service to 2,000 analysed applications, ten runs to a job, from servers
// that answer at once. Half are the lab's MapReduce job, 45% a small Spark log and 5% a large one.
func BenchmarkAnalysis(b *testing.B) {
	const count = 2000
	random := rand.New(rand.NewPCG(seed(b), 0))
	rm, jobs, spark := fake.StartRM(b), fake.StartJobHistory(b), fake.StartSparkHistory(b)
	small, big := download(b, "rapids-yarn-sql"), download(b, "rapids-dataproc-3.5-q72")
	replies := map[string][]byte{"counters": fixtures.Recorded(b, "3.4.3", "job-counters.json"), "conf": fixtures.Recorded(b, "3.4.3", "job-conf.json")}
	for i, number := range random.Perm(count) {
		app := fake.Finished(i, "MAPREDUCE", time.Now().Add(-time.Duration(count-i)*time.Second), 1e6+random.Int64N(1e7))
		if app.Name = fmt.Sprint("job ", number/10); number < count/2 {
			jobs.Put(app.ID, fake.Job{Maps: 2})
		} else if app.Type, replies[app.ID] = "SPARK", small; number >= count*95/100 {
			replies[app.ID] = big
		}
		rm.Put(app)
	}
	for server, key := range map[*fake.Server]func(string) string{&jobs.Server: path.Base, &spark.Server: func(p string) string { return path.Base(path.Dir(p)) }} {
		server.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
			reply := replies[key(r.URL.Path)]
			if reply != nil {
				_, _ = w.Write(reply)
			}
			return reply != nil
		})
	}
	th := suite.Serve(b, "--rm", rm.URL, "--poll", "15m", "--mr-history", jobs.URL, "--spark-history", spark.URL, "--config", writeConfig(b, "clusters: [{backfill: off}]"))
	start := time.Now()
	th.Until("all are analysed", func() bool {
		time.Sleep(200 * time.Millisecond)
		return storetest.Query[int](b, th.DSN, "SELECT count(*) FROM apps WHERE evidence = 'engine'")[0] == count
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(count/time.Since(start).Seconds(), "apps/s")
	b.ReportMetric(th.CPUSeconds(), "s-CPU")
	b.ReportMetric(float64(len(jobs.Requests("/mapreduce/")))/(count/2), "requests/job")
	b.ReportMetric(th.MemoryMiB("VmHWM"), "peak-MiB")
}
