package e2e_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"thrum/store/embedded"
	"thrum/test/fake"
	"thrum/test/harness"
)

// rmMemory is how many finished applications the disturbed ResourceManager keeps: two seconds' worth.
const rmMemory, appEvery = 30, 66 * time.Millisecond

// rig is a cluster, a database and instances, all of which can be harmed.
type rig struct {
	t *testing.T
	cluster
	traffic   *traffic
	disk      string
	canFill   bool
	link      *fake.Link
	instances []*harness.Thrum
}

// smallDisk gives a folder, which is a file system of its own if we may mount one.
func smallDisk(t *testing.T) (dir string, isOwn bool) {
	dir = t.TempDir()
	if exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size=700m", "tmpfs", dir).Run() != nil {
		return dir, false
	}
	t.Cleanup(func() { _ = exec.Command("umount", "-l", dir).Run() }) //nolint:noctx // the test's has ended
	return dir, true
}

func newRig(t *testing.T, instances int) *rig {
	r := &rig{t: t, cluster: newCluster(t), instances: make([]*harness.Thrum, instances)}
	r.rm.Keep(rmMemory)
	r.disk, r.canFill = smallDisk(t)
	postgres, err := embedded.Start(t.Context(), embedded.Options{Dir: r.disk}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(postgres.Stop)
	r.link = fake.StartLink(t, strings.Replace(postgres.DSN, "self", strconv.Itoa(os.Getpid()), 1))
	for i := range instances {
		r.start(i)
	}
	return r
}

// start tries until the database is there, as systemd would.
func (r *rig) start(i int) {
	config := writeFile(r.t, "clusters: [{timeout: 500ms, history_timeout: 500ms}]")
	for range 200 {
		r.instances[i] = harness.Launch(r.t, suite.ServeCommand(r.t, "--rm", r.rm.URL, "--config", config, "--database", r.link.DSN, "--spool-dir", filepath.Join(r.disk, "spool")))
		if r.instances[i].Listens() {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
	r.t.Fatal("it does not start")
}

// settle waits until a poll that began now is stored.
func (r *rig) settle() {
	since, th := time.Now().Add(time.Second).Truncate(time.Second), r.instances[0]
	th.Until("it polls again", func() bool {
		succeeded, _ := time.Parse(time.RFC3339, th.Ask("status").Find("source", "resourcemanager").Text("succeeded_at"))
		return !succeeded.Before(since)
	})
}

// faults each do their harm for a time, and end it.
func (r *rig) faults() map[string]func(*rand.Rand, time.Duration) {
	replies := func(fault fake.Fault) func(*rand.Rand, time.Duration) {
		return func(random *rand.Rand, lasts time.Duration) {
			server := []*fake.Server{&r.rm.Server, &r.rm.Server, &r.jobs.Server, &r.spark.Server}[random.IntN(4)]
			server.SetFault(fake.On([]string{"/", "/", "FINISHED", "RUNNING", "/scheduler"}[random.IntN(5)*map[bool]int{true: 1}[server == &r.rm.Server]], fault))
			time.Sleep(lasts)
			server.SetFault(nil)
		}
	}
	outage := func(state fake.LinkState) func(*rand.Rand, time.Duration) {
		return func(_ *rand.Rand, lasts time.Duration) {
			r.link.Set(state)
			time.Sleep(rmMemory*appEvery + lasts)
			r.link.Set(fake.Up)
		}
	}
	faults := map[string]func(*rand.Rand, time.Duration){
		"database cut off": outage(fake.Cut), "database hung": outage(fake.Hung),
		"stalled reply": replies(fake.Stall), "cut-off reply": replies(fake.CutOff(`{"apps":{"app":[{"id":"applic`)),
		"garbage reply": replies(fake.Reply(http.StatusOK, "<html>\x00\xff\"}]")), "error reply": replies(fake.Reply(http.StatusInternalServerError, "")),
		"kill PostgreSQL": func(*rand.Rand, time.Duration) {
			text, _ := os.ReadFile(filepath.Join(r.disk, "postgres", "data", "postmaster.pid"))
			line, _, _ := strings.Cut(string(text), "\n")
			if pid, _ := strconv.Atoi(line); pid > 1 { // unless a full disk has ended it already
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		},
		killFault: func(random *rand.Rand, lasts time.Duration) {
			r.instances[random.IntN(len(r.instances))].Kill()
			time.Sleep(lasts)
		},
		freezeFault: func(random *rand.Rand, lasts time.Duration) {
			th := r.instances[random.IntN(len(r.instances))]
			th.Signal(syscall.SIGSTOP)
			time.Sleep(time.Second + lasts)
			th.Signal(syscall.SIGCONT)
		},
		clockFault: func(random *rand.Rand, lasts time.Duration) {
			r.traffic.setSkew(time.Duration(random.IntN(7200)-3600) * time.Second)
			time.Sleep(lasts)
		},
	}
	if r.canFill {
		faults["full disk"] = func(_ *rand.Rand, lasts time.Duration) {
			file, err := os.Create(filepath.Join(r.disk, "ballast"))
			for block := make([]byte, 1<<20); err == nil; {
				_, err = file.Write(block)
			}
			time.Sleep(time.Second + lasts)
			_, _ = file.Close(), os.Remove(file.Name())
		}
	}
	return faults
}

const killFault, freezeFault, clockFault = "kill Thrum", "freeze Thrum", "the cluster's clock jumps"

// THRUM_TEST_FAULTS and THRUM_TEST_SEED make this a longer or a different run.
func TestFaultsChangeNothing(t *testing.T) {
	needsLinux(t)
	count, seed := 11, uint64(1)
	_, _ = fmt.Sscan(os.Getenv("THRUM_TEST_FAULTS"), &count)
	_, _ = fmt.Sscan(os.Getenv("THRUM_TEST_SEED"), &seed)
	for instances := 1; instances <= 2; instances++ {
		t.Run(fmt.Sprint(instances, " instances"), func(t *testing.T) {
			t.Parallel()
			r, calm := newRig(t, instances), newCluster(t)
			calm.rm.Keep(2000)
			undisturbed := suite.Serve(t, "--rm", calm.rm.URL, "--poll", "1s")
			r.settle()
			r.traffic = startTraffic(t, seed, appEvery, r.cluster, calm)
			t.Logf("seed %d: %v", seed, r.harm(rand.New(rand.NewPCG(seed, uint64(instances))), count))
			r.traffic.stop()

			survivor := r.instances[0]
			awaitAll(undisturbed, r.traffic.ended.Load())
			awaitAll(survivor, r.traffic.ended.Load())
			// Spark's history does not say how an application ended.
			skipped := cmpopts.IgnoreMapEntries(func(column string, _ any) bool {
				return column == "final_status" || strings.HasPrefix(column, "estimated")
			})
			for _, question := range []string{"apps?limit=100000&", "apps?group=user&", "jobs?", "chargeback?"} {
				want, got := undisturbed.Ask(question+anyTime()), survivor.Ask(question+anyTime())
				if diff := cmp.Diff(want.Rows, got.Rows, skipped, cmpopts.EquateApprox(1e-9, 0)); diff != "" || len(want.Rows) == 0 {
					t.Errorf("%s (-undisturbed +disturbed):\n%.6000s", question, diff)
				}
			}
			if gap := survivor.Ask("gaps?limit=10000&"+anyTime()).Find("kind", "forgotten-apps"); gap != nil {
				t.Error("the history servers hold every application, but:", gap)
			}
			expectNoTimeCountedTwice(t, r.link.DSN)
			t.Logf("%d applications, %v of them backfilled", r.traffic.ended.Load(), strings.Count(fmt.Sprint(survivor.Ask("apps?limit=100000&column=estimated&"+anyTime()).Rows), "true"))
		})
	}
}

// harm deals the kinds out in turn, at times two at once, and counts them.
func (r *rig) harm(random *rand.Rand, count int) map[string]int {
	faults, done := r.faults(), map[string]int{}
	var deck []string
	for count > 0 {
		if len(deck) == 0 {
			deck = slices.Sorted(maps.Keys(faults))
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		hand := deck[:min(len(deck), 1+random.IntN(2))]
		var all sync.WaitGroup
		for _, name := range hand {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			all.Go(func() {
				time.Sleep(time.Duration(own.Int64N(int64(300 * time.Millisecond))))
				faults[name](own, time.Duration(own.Int64N(int64(2*time.Second))))
			})
			done[name]++
		}
		all.Wait()
		for i, th := range r.instances {
			if th.Ended() && slices.Contains(hand, killFault) {
				r.start(i)
			}
		}
		r.settle()
		deck, count = deck[len(hand):], count-len(hand)
	}
	return done
}
