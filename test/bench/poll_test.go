package bench_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/fixtures"
	"thrum/test/harness"
)

// largeReplies repeats the lab's own records up to the large tier. In each round, a fifth of the
// queues and applications differ from the round before, and every application's total.
func largeReplies(b *testing.B, round int) map[string][]byte {
	var (
		nodes struct {
			Nodes struct{ Node []json.RawMessage }
		}
		apps struct {
			Apps struct{ App []json.RawMessage }
		}
	)
	must(b, json.Unmarshal(fixtures.Recorded(b, "3.4.3", "nodes.json"), &nodes))
	must(b, json.Unmarshal(fixtures.Recorded(b, "3.4.3", "running.json"), &apps))
	var tree struct {
		Scheduler struct {
			SchedulerInfo struct {
				Queues struct {
					Queue []struct {
						Queues struct{ Queue []json.RawMessage }
					}
				}
			}
		}
	}
	must(b, json.Unmarshal(fixtures.Recorded(b, "3.4.3", "capacity-scheduler.json"), &tree))
	repeat := func(record []byte, count int, replacements func(i int) []string) string {
		records := make([]string, count)
		for i := range records {
			records[i] = strings.NewReplacer(replacements(i)...).Replace(string(record))
		}
		return strings.Join(records, ",")
	}
	held := func(i int) string { return fmt.Sprint(`"memory":`, 8192+1024*((i+round)/5%4)) }
	leaves := tree.Scheduler.SchedulerInfo.Queues.Queue[1].Queues.Queue
	busy := leaves[map[bool]int{true: 1}[len(leaves[1]) > len(leaves[0])]]
	return map[string][]byte{
		"/nodes": fmt.Appendf(nil, `{"nodes":{"node":[%s]}}`, repeat(nodes.Nodes.Node[0], large.nodes, func(i int) []string { return []string{"localhost", fmt.Sprint("node", i, ".invalid")} })),
		"/scheduler": fmt.Appendf(nil, `{"scheduler":{"schedulerInfo":{"type":"capacityScheduler","queueName":"root","capacity":100,"queues":{"queue":[%s]}}}}`,
			repeat(busy, large.leaves, func(i int) []string { return []string{"daily", fmt.Sprint("q", i), `"memory":8192`, held(i)} })),
		"/apps": fmt.Appendf(nil, `{"apps":{"app":[%s]}}`, repeat(apps.Apps.App[0], large.running, func(i int) []string {
			return []string{"_0001", fmt.Sprint("_", 10000+i), "etl.daily", fmt.Sprint("q", i%large.leaves), `"memory":8192`, held(i), "132494", fmt.Sprint(132494 * (round + 1)),
				"17989046", fmt.Sprint(startedAt / 100_000)}
		})),
	}
}

var startedAt = time.Now().Add(-time.Hour).UnixMilli()

// exported has the fields that Prometheus exporters for YARN read.
type exported struct {
	Nodes struct {
		Node []struct {
			ID, State, Rack, NodeHostName                                                       string
			NumContainers, UsedMemoryMB, AvailMemoryMB, UsedVirtualCores, AvailableVirtualCores int64
		}
	}
	Apps struct {
		App []struct {
			ID, User, Name, Queue, State, ApplicationType                                             string
			StartedTime, AllocatedMB, AllocatedVCores, RunningContainers, MemorySeconds, VcoreSeconds int64
		}
	}
	Scheduler struct{ SchedulerInfo exportedQueue }
}

type exportedQueue struct {
	QueueName                           string
	Capacity, UsedCapacity, MaxCapacity float64
	NumApplications                     int64
	ResourcesUsed                       struct{ Memory, VCores int64 }
	Queues                              struct{ Queue []exportedQueue }
}

func ownCPU() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkLargePoll is the mean of ten polls after the first, in each of which 90 applications end.
// In one more, the server ignores deSelects, and its list is 300 MB.
func BenchmarkLargePoll(b *testing.B) {
	const rounds = 10
	var replies [rounds + 2]map[string][]byte
	for round := range replies {
		replies[round] = largeReplies(b, round)
	}
	requests := `"resourceRequests":[` + strings.Repeat(`{"priority":{"priority":20},"resourceName":"node17.example.com","capability":{"memory":4096,"vCores":1}},`, 540) + `{}],"priority":0`
	replies[rounds+1]["/apps"] = bytes.ReplaceAll(replies[rounds+1]["/apps"], []byte(`"priority":0`), []byte(requests))

	runtime.GC()
	started, size := ownCPU(), 0
	for _, round := range replies[1 : rounds+1] {
		for _, reply := range round {
			must(b, json.Unmarshal(reply, &exported{}))
			size += len(reply)
		}
	}
	baseline := (ownCPU() - started) / rounds

	rm, turn := fake.StartRM(b), make(chan int)
	var round atomic.Int64
	rm.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/info") {
			select {
			case next := <-turn:
				round.Store(int64(next))
			case <-r.Context().Done():
			}
		}
		reply := replies[round.Load()][strings.TrimPrefix(r.URL.Path, "/ws/v1/cluster")]
		if reply == nil || strings.Contains(r.URL.RawQuery, "FINISHED") {
			return false
		}
		_, _ = w.Write(reply)
		return true
	})
	th := suite.Serve(b, "--rm", rm.URL, "--poll", "1s", "--config", writeConfig(b, "clusters: [{node_metrics: off, backfill: off}]"))
	var cpu, wall float64
	for i := range replies {
		for n := range 90 {
			rm.Put(fake.Finished(90*i+n, "YARN-SERVICE", time.Now(), 1e6))
		}
		turn <- i
		cpuBefore, began := th.CPUSeconds(), time.Now()
		th.Until("the poll is committed", func() bool { return pollsOf(b, th) > i })
		if i > 0 && i <= rounds {
			cpu, wall = cpu+th.CPUSeconds()-cpuBefore, wall+time.Since(began).Seconds()
		}
	}
	th.Source("resourcemanager", "ok", "2000 leaf queues, vcores not scheduled, 10000 nodes, 5000 unfinished")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/rounds/1e6, "MB")
	b.ReportMetric(baseline, "s-CPU-encoding/json")
	b.ReportMetric(cpu/rounds, "s-CPU")
	b.ReportMetric(wall/rounds, "s-to-commit")
	b.ReportMetric(float64(len(replies[rounds+1]["/apps"]))/1e6, "MB-largest")
	b.ReportMetric(th.MemoryMiB("VmHWM"), "peak-MiB")
}

func pollsOf(b *testing.B, th *harness.Thrum) int {
	return storetest.Query[int](b, th.DSN, "SELECT count(*) FROM polls")[0]
}
